// Waits for an evaluation or a run on the server, and shows its state beside the Stop button.
import { api, pause, post } from "./api.js";
import { $ } from "./elements.js";
import { checked } from "./notice.js";

const RETRY_MS = 1500;
// A proxy gives these while the server starts again.
export const WORTH_RETRYING = [0, 429, 502, 504];

export class Jobs {
  constructor(words) {
    this.words = words;
    // The newest job of each kind, "attempt" or "run", while it goes on.
    this.current = new Map();
    $("#stop").addEventListener("click", () => this.stop());
  }

  // `starting` is the request that makes the job. Returns the last reply, or null if a newer job of
  // this kind has begun.
  async follow(kind, starting) {
    const job = { kind };
    this.current.set(kind, job);
    this.show();
    let reply = await starting;
    job.id = reply.run ?? reply.number;
    if (job.isToStop && reply.status === 202) this.stopJob(job);

    while (job.id && (reply.status === 202 || WORTH_RETRYING.includes(reply.status))) {
      if (this.current.get(kind) !== job) return null;
      job.reply = reply;
      this.show();
      if (reply.status !== 202) await pause(RETRY_MS);
      reply = await api(`${kind}s/${job.id}`);
    }
    if (this.current.get(kind) !== job) return null;
    this.current.delete(kind);
    this.show();
    return reply;
  }

  isGoingOn(kind) {
    return this.current.has(kind);
  }

  // Stops the run if there is one, and else the evaluation.
  stop() {
    const job = this.current.get("run") ?? this.current.get("attempt");
    if (!job) return;
    job.isToStop = true;
    if (job.id) this.stopJob(job);
  }

  async stopJob(job) {
    const reply = checked(await post("stop", { [job.kind]: job.id }));
    job.cannotStop = reply?.stopped === false;
  }

  show() {
    const job = this.current.get("run") ?? this.current.get("attempt");
    $("#status").textContent = job ? this.describe(job) : "";
    if ((!job || job.cannotStop) && document.activeElement === $("#stop")) $("#run").focus();
    $("#stop").hidden = !job || Boolean(job.cannotStop);
    $("#verdict").ariaBusy = this.current.has("attempt");
    $("#output").ariaBusy = this.current.has("run");
  }

  describe({ kind, reply, cannotStop }) {
    if (cannotStop && kind === "attempt") return this.words.regrading;
    if (reply && !reply.status) return this.words.unreachable;
    if (reply?.place) return this.words.place.replace("{place}", reply.place);
    return kind === "run" ? this.words.running : this.words.grading;
  }
}
