// Binds a page to the session that it was opened in. When that ends, the page goes blank.
// It runs before the page is drawn.
{
  const CHECK_MS = 30_000;
  const { csrf, session } = document.currentScript.dataset;
  let hasEnded = false;

  // The server shows times in this zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  function end(address = "/signed-out") {
    if (hasEnded) return;
    hasEnded = true;
    dispatchEvent(new Event("signedout"));
    document.title = "";
    document.body?.replaceChildren();
    // Leaving the page also frees all that its scripts hold.
    location.replace(address);
  }

  // The server ends the session at the first request that has this cookie. So signing out holds
  // even with no connection.
  function signOut(event) {
    if (event.target.getAttribute("action") !== "/sign-out") return;
    event.preventDefault();
    // If this page has missed a change of person, the newer session must end too.
    document.cookie = `signed-out=${localStorage.session || session}; path=/; samesite=lax`;
    localStorage.session = "";
    end("/sign-in");
  }

  // Every page says which session it has, so that the others know without asking the server.
  function endIfReplaced() {
    if (localStorage.session !== session) end();
  }

  async function askServer() {
    if (document.hidden) return;
    const reply = await fetch("/api/session", { headers: { "X-CSRF-Token": csrf } }).catch(() => null);
    if (reply?.status === 401) end();
  }

  if (session !== undefined) localStorage.session = session;
  if (session) {
    addEventListener("storage", event => event.key === "session" && endIfReplaced());
    addEventListener("sessionended", () => end());
    addEventListener("submit", signOut);
    addEventListener("focus", askServer);
    document.addEventListener("visibilitychange", askServer);
    // The browser may have kept this page whole, for its Back button.
    addEventListener("pageshow", event => {
      if (!event.persisted) return;
      endIfReplaced();
      askServer();
    });
    setInterval(askServer, CHECK_MS);
  }
}
