// The page that starts and finishes an exam. It is loaded again whenever the exam's state changes.
import { Countdown } from "./countdown.js";
import { sendLeftovers } from "./draft.js";
import { $ } from "./elements.js";
import { PrivateStorage } from "./private_storage.js";

// A level's page that is open has sent its own typing by then.
const QUIET_MS = 1000;
const { exam, storage: { owner, key } } = JSON.parse($("#state").textContent);
const storage = new PrivateStorage(key);
let sending = null;

// A level's page that has been closed may have left the text that was typed last.
function sendTyping(quietMs) {
  sending ??= sendLeftovers(storage, owner, { quietMs }).finally(() => { sending = null; });
  return sending;
}

function tick(secondsLeft) {
  sendTyping(secondsLeft ? QUIET_MS : 0);
}

const finish = $("#finish form");
finish?.addEventListener("submit", async event => {
  event.preventDefault();
  await sending;
  await sendTyping(0);
  finish.submit();
});

new Countdown(exam, { tick, changed: () => location.reload() });
