// The one message above the editor. It goes when what it says stops being true.
import { $ } from "./elements.js";

let shown = {};

// `until` is what ends it: "typing", "reachable", "progress", or only the next message.
// `undo` is what its Undo button does, if it has one.
export function tell(message, { until = "typing", undo = null } = {}) {
  shown = { until, undo };
  $("#notice span").textContent = message;
  $("#notice").hidden = !message;
  $("#undo").hidden = !undo;
}

export function happened(event) {
  if (shown.until === event) tell("");
}

// Returns the reply if all went well, and otherwise says what did not.
export function checked(reply) {
  if (reply.status === 200) return reply;
  if (!reply.status) tell($("#notice").dataset.unreachable, { until: "reachable" });
  else if (reply.status !== 401) tell(reply.error, { until: { 403: "progress", 429: "reachable" }[reply.status] });
  return null;
}

addEventListener("reachable", () => happened("reachable"));
$("#undo").addEventListener("click", () => shown.undo?.());
