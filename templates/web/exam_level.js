// What a level's page does in a timed exam: it saves at once near the end, and says what happened.
import { Countdown } from "./countdown.js";
import { $ } from "./elements.js";

const HURRY_SECONDS = 30;
const WARNING_MINUTES = [5, 1];

export function followExam({ exam, words }, draft, evaluation) {
  const dialog = $("#exam-over");

  function tellOfEnd(message) {
    $("#exam-over p").textContent = message;
    if (!dialog.open) dialog.showModal();
  }

  async function tick(secondsLeft) {
    draft.isHurried = secondsLeft <= HURRY_SECONDS;
    if (WARNING_MINUTES.includes(secondsLeft / 60)) {
      $("#announce").textContent = words.minutesLeft.replace("{minutes}", secondsLeft / 60);
    }
    // In a conflict, the text that the student sees is the one that they expect to be handed in.
    if (draft.isHurried && draft.other && document.hasFocus()) draft.resolve(true);
    if (secondsLeft) return;
    tellOfEnd(words.handingIn);
    if (!await draft.save()) tellOfEnd(words.notHandedIn);
  }

  async function changed({ state, handed_in: isHandedIn }) {
    if (state === "not started") return location.reload();
    if (state === "sitting") {
      dialog.close();
      await draft.pull();
    } else if (isHandedIn) {
      tellOfEnd(await draft.save() ? words.handedIn : words.notHandedIn);
    }
    evaluation.refresh();
  }

  new Countdown(exam, { tick, changed });
}
