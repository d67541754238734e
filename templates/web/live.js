// Keeps the teacher's page, or the projector's, up to date.
// It changes only what differs, so that a selection, the focus and each list's place all stay.
{
  const POLL_MS = 2000;
  const RETRY_MS = 200;
  // A busy class is often a moment behind. The notice is for longer than that.
  const RETRIES_WITHOUT_NOTICE = 4;
  const STILL_WORKING = 202;
  const UNCHANGED = 304;

  function isInUse(node) {
    const selection = getSelection();
    return node.contains(document.activeElement) || (!selection.isCollapsed && node.contains(selection.anchorNode));
  }

  // Gives a parent these children. A node that moves loses the focus, so one in use never moves.
  function arrange(parent, children) {
    const wanted = new Set(children);
    for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
    let next = parent.firstChild;
    for (const child of children) {
      if (child !== next && child.parentNode === parent && isInUse(child)) {
        while (next !== child) {
          const skipped = next;
          next = next.nextSibling;
          skipped.remove();
        }
      }
      if (child === next) next = next.nextSibling;
      else parent.insertBefore(child, next);
    }
  }

  // An old node stands for the fresh one that has the same key. Equal keys pair up in their order.
  const keyOf = node => node.id || node.getAttribute?.("href") || node.nodeName;

  function update(old, fresh) {
    if (old.isEqualNode(fresh)) return old;
    if (old.nodeType !== Node.ELEMENT_NODE) {
      old.nodeValue = fresh.nodeValue;
      return old;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name === "open" || name === "hidden") continue; // The reader has set these.
      if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
      else old.removeAttribute(name);
    }
    const unpaired = new Map();
    for (const child of old.childNodes) {
      if (!unpaired.has(keyOf(child))) unpaired.set(keyOf(child), []);
      unpaired.get(keyOf(child)).push(child);
    }
    arrange(old, [...fresh.childNodes].map(child => {
      const partner = unpaired.get(keyOf(child))?.shift();
      return partner ? update(partner, child) : child;
    }));
    return old;
  }

  function show(html) {
    const fresh = new DOMParser().parseFromString(html, "text/html");
    const columns = page => page.querySelector("#students thead")?.textContent;
    if (document.querySelector("#not-ready") || columns(fresh) !== columns(document)) return location.reload();
    for (const id of ["choices", "overview"]) {
      if (document.getElementById(id)) update(document.getElementById(id), fresh.getElementById(id));
    }
    dispatchEvent(new CustomEvent("newer", { detail: fresh }));
  }

  let version = "";

  // Returns whether the server is still working out the grades.
  async function refresh() {
    const headers = version ? { "If-None-Match": version } : {};
    const reply = await fetch(location.pathname + location.search, { redirect: "error", headers });
    if (reply.status === 404) location.replace(location.pathname); // The assignment is gone.
    if (reply.status === STILL_WORKING) return true;
    if (reply.status === UNCHANGED) return false;
    if (!reply.ok) throw new Error(reply.statusText);
    show(await reply.text());
    version = reply.headers.get("ETag");
    return false;
  }

  async function poll(retries = 0) {
    let isWorking = false;
    if (!document.hidden) {
      const answer = await refresh().catch(() => null);
      isWorking = answer === true;
      document.querySelector("#offline").hidden = answer !== null;
      const notice = document.querySelector("#working");
      if (notice) notice.hidden = !isWorking || retries < RETRIES_WITHOUT_NOTICE || Boolean(document.querySelector("#not-ready"));
    }
    if (isWorking) setTimeout(poll, RETRY_MS, retries + 1);
    else setTimeout(poll, POLL_MS);
  }

  window.livePage = { arrange, update };
  setTimeout(poll, document.querySelector("#not-ready") ? RETRY_MS : POLL_MS);
}
