// What a level's page does in a timed exam: it saves at once near the end, and says what happened.
import { Countdown } from "./countdown.js";
import { sendLeftovers } from "./draft.js";
import { $ } from "./elements.js";

const HURRY_SECONDS = 30;
const LEFTOVERS_SECONDS = 5;
// A page that is open has sent its own typing by then.
const QUIET_MS = 1000;
const WARNING_MINUTES = [5, 1];

export function followExam({ exam, words, owner }, draft, evaluation, storage) {
  const dialog = $("#exam-over");
  let sending = null;
  // Whether the typing of another page in this browser has come too late.
  let isOtherTypingLate = false;

  // A tab that has been closed may have left the text that was typed last.
  function sendOtherTyping(quietMs) {
    sending ??= sendLeftovers(storage, owner, { quietMs, except: draft.name }).then(found => {
      isOtherTypingLate ||= found.refused;
      sending = null;
      return found;
    });
    return sending;
  }

  async function wordsAtEnd() {
    const isSaved = await draft.save();
    await sending;
    const others = await sendOtherTyping(0);
    if (!isSaved || isOtherTypingLate || others.unsent) return words.notHandedIn;
    await draft.pull();
    return draft.isFromElsewhere ? words.otherHandedIn : words.handedIn;
  }

  function tellOfEnd(message) {
    $("#exam-over p").textContent = message;
    if (!dialog.open) dialog.showModal();
  }

  async function tick(secondsLeft) {
    draft.isHurried = secondsLeft <= HURRY_SECONDS;
    if (WARNING_MINUTES.includes(secondsLeft / 60)) {
      $("#announce").textContent = words.minutesLeft.replace("{minutes}", secondsLeft / 60);
    }
    if (draft.isHurried || secondsLeft % LEFTOVERS_SECONDS === 0) sendOtherTyping(secondsLeft ? QUIET_MS : 0);
    if (secondsLeft) return;
    tellOfEnd(words.handingIn);
    if (!await draft.save()) tellOfEnd(words.notHandedIn);
  }

  async function changed({ state, handed_in: isHandedIn }) {
    if (state === "not started") return location.reload();
    if (state === "sitting") {
      dialog.close();
      isOtherTypingLate = false;
      await draft.pull();
    } else if (isHandedIn) {
      tellOfEnd(await wordsAtEnd());
    }
    evaluation.refresh();
  }

  new Countdown(exam, { tick, changed });
}
