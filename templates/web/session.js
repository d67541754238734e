// Binds a page to the session that it was opened in. When that ends, the page goes blank.
// So does a page of other work, when its student starts an exam. It runs before the page is drawn.
{
  const CHECK_MS = 30_000;
  const { csrf, session, framed, launched } = document.currentScript.dataset;
  const attributes = framed === undefined ? "path=/; samesite=lax" : "path=/; samesite=none; secure; partitioned";
  const isLaunched = launched !== undefined;
  let hasEnded = false;

  // The server shows times in this zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `zone=${zone}; max-age=31536000; ${attributes}`;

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
    document.cookie = `signed-out=${localStorage.session || session}; ${attributes}`;
    localStorage.session = "";
    end("/sign-in");
  }

  // Every page says which session it has, so that the others know without asking the server.
  function endIfReplaced() {
    if (localStorage.session !== session) end();
  }

  // Unsent typing stays in the browser, and is sent after the exam.
  function endUnlessPartOf(exams) {
    if (!exams[0] || location.pathname === `/exams/${exams[0]}`) return;
    if (!exams.includes(document.querySelector("#exam-clock")?.dataset.exam)) end(`/exams/${exams[0]}`);
  }

  async function askServer() {
    if (document.hidden && !isLaunched) return;
    const reply = await fetch("/api/session", { headers: { "X-CSRF-Token": csrf } }).catch(() => null);
    if (reply?.status === 401) end();
    endUnlessPartOf(reply?.headers.get("X-Exams")?.split(" ") ?? []);
  }

  // A session from an LMS ends with its last page. Any page that is left keeps it, by asking.
  if (session && isLaunched) {
    addEventListener("pagehide", () => navigator.sendBeacon("/api/page-closed", new URLSearchParams({ csrf })));
  }
  if (session !== undefined) localStorage.session = session;
  if (session) {
    addEventListener("storage", event => event.key === "session" && endIfReplaced());
    addEventListener("storage", event => event.key === "exam" && endUnlessPartOf([event.newValue?.split(" ")[0]]));
    addEventListener("sessionended", () => end());
    addEventListener("submit", signOut);
    addEventListener("focus", askServer);
    document.addEventListener("visibilitychange", () => document.hidden || askServer());
    // The browser may have kept this page whole, for its Back button.
    addEventListener("pageshow", event => {
      if (!event.persisted) return;
      endIfReplaced();
      askServer();
    });
    setInterval(askServer, CHECK_MS);
  }
}
