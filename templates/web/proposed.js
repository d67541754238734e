// Shows how far a preview has got, and loads its page again when it has ended.
"use strict";

const POLL_MILLISECONDS = 1000;

async function followProgress() {
  try {
    const reply = await fetch(location.pathname);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const progress = page.getElementById("progress");
    if (!progress) {
      location.reload();
      return;
    }
    const shown = document.getElementById("progress");
    if (shown.textContent !== progress.textContent) shown.textContent = progress.textContent;
  } catch {
    // The server is out of reach for now, so it is asked again.
  }
  setTimeout(followProgress, POLL_MILLISECONDS);
}

setTimeout(followProgress, POLL_MILLISECONDS);
