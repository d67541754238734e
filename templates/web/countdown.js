// An exam's countdown. It goes by what the server says is left, and never by this computer's date.
import { api } from "./api.js";
import { $ } from "./elements.js";

const TICK_MS = 250;
const ASK_MS = 10_000;
// From the end until the drafts are handed in, the server is asked this often.
const ASK_AT_END_MS = 1500;
const URGENT_SECONDS = 300;

function asClock(seconds) {
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  if (!parts[0]) parts.shift();
  return parts.map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}

export class Countdown {
  // `on` has changed(exam), for a new state, and may have tick(secondsLeft), for each second.
  constructor(exam, on) {
    this.on = on;
    // The server read its clock between the request for this page and the answer.
    this.take(exam, performance.getEntriesByType("navigation")[0]?.responseStart ?? 0);
    setInterval(() => this.tick(), TICK_MS);
    for (const event of ["focus", "online", "pageshow"]) addEventListener(event, () => this.ask());
    document.addEventListener("visibilitychange", () => document.hidden || this.ask());
  }

  get secondsLeft() {
    return Math.max(0, Math.ceil((this.endsAt - performance.now()) / 1000));
  }

  take(exam, readAt) {
    const before = this.exam;
    this.exam = exam;
    this.askedAt = performance.now();
    this.endsAt = readAt + exam.seconds_left * 1000;
    // The other pages in this browser then go blank at once.
    if (exam.state === "sitting") localStorage.exam = `${exam.id} ${exam.ends_at}`;
    if (before && ["state", "handed_in", "ends_at"].some(name => before[name] !== exam[name])) this.on.changed(exam);
    this.show();
  }

  tick() {
    const isEnding = this.exam.ends_at && !this.secondsLeft && !this.exam.handed_in;
    if (performance.now() - this.askedAt > (isEnding ? ASK_AT_END_MS : ASK_MS)) this.ask();
    if (this.exam.state === "sitting" && this.secondsLeft !== this.shown) this.on.tick?.(this.secondsLeft);
    this.show();
  }

  show() {
    this.shown = this.secondsLeft;
    if (!$("#exam-clock")) return;
    $("#exam-clock b").textContent = asClock(this.shown);
    $("#exam-clock").classList.toggle("urgent", this.shown <= URGENT_SECONDS);
  }

  async ask() {
    if (this.isAsking) return;
    this.isAsking = true;
    // Counting from the request, and not from the answer, never shows more time than there is.
    const sentAt = performance.now();
    const reply = await api(`exams/${this.exam.id}`);
    this.isAsking = false;
    this.askedAt = performance.now();
    if (reply.status === 200) this.take(reply, sentAt);
    if (reply.status === 404) location.reload();  // It has a time limit no longer.
  }
}
