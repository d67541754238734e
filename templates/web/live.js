// Keeps the teacher's page, or the projector's, up to date.
{
  const offline = document.querySelector("#offline");
  let shown = "";
  setInterval(async () => {
    // Never from under someone who is using the keyboard or selecting text.
    if (document.hidden || !getSelection().isCollapsed || document.querySelector(":is(#overview, tbody) :focus-visible")) return;
    const reply = await fetch(location.pathname, { redirect: "error" }).catch(() => null);
    offline.hidden = Boolean(reply?.ok);
    const html = reply?.ok ? await reply.text() : shown;
    if (html === shown) return;
    const fresh = new DOMParser().parseFromString(shown = html, "text/html");
    if (document.querySelector("#students")) dispatchEvent(new CustomEvent("newer", { detail: fresh }));
    else document.querySelector("#overview").replaceWith(fresh.querySelector("#overview"));
  }, 2000);
}
