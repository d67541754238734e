// Evaluate, its verdict, and the parts of the page that show the student's grade.
import { api, pause, post } from "./api.js";
import { $, showHtml } from "./elements.js";
import { WORTH_RETRYING } from "./jobs.js";
import { checked, happened, tell } from "./notice.js";
import { linkFaults, replaceFindings, scrollToResults, showPane, verdictOf } from "./results.js";

// While a search for the faulty line goes on, the pauses between requests grow.
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

export class Evaluation {
  constructor(state, editor, draft, jobs) {
    Object.assign(this, { state, editor, draft, jobs });
    this.path = `levels/${encodeURIComponent(state.level)}`;
    // The text that the verdict is for, and the text that was last evaluated.
    this.graded = null;
    this.evaluated = null;
    // The reply whose verdict is shown.
    this.shown = null;
    // The kinds of warning that the student has asked not to see again.
    this.dismissed = new Set();
    // It grows with each report of progress, so that an older one that comes late is dropped.
    this.progressCount = 0;
    this.showProgress(state.progress);
    if (state.progress.last) this.showAttempt(state.progress.last);
  }

  async evaluate() {
    if (this.isSending || $("#evaluate").disabled || $("dialog[open]")) return;
    const code = this.editor.text();
    if (code === this.evaluated && this.jobs.isGoingOn("attempt")) return;
    tell("");

    let reply = await this.send(code, true);
    if (reply?.warning) reply = await this.confirm(reply) && await this.send(code, false);
    if (!reply) return;
    this.show(reply, code);
    if (reply.status !== 200 || reply.stopped) return;

    $("#announce").textContent = $("#verdict .verdict").textContent + ($("#verdict .finding")?.textContent ?? "");
    scrollToResults();
    if (innerWidth > 800) document.activeElement.closest(".answer")?.scrollIntoView({ block: "nearest" });
    // The focus stays in the editor, where the student may be typing.
    if (document.activeElement === $("#evaluate")) $("#onward")?.focus({ preventScroll: true });
  }

  send(code, asksFirst) {
    const start = async () => {
      this.isSending = true;
      await this.draft.save();
      const reply = await post(`${this.path}/attempts`, { code, asks_first: asksFirst });
      this.isSending = false;
      if (reply.number) this.evaluated = code;
      this.markIfChanged();
      return reply;
    };
    return this.jobs.follow("attempt", start());
  }

  // Asks whether to make an attempt that could lower the grade.
  async confirm({ warning, kind }) {
    if (this.dismissed.has(kind)) return true;
    const dialog = $("#risk");
    $("#risk p").textContent = warning;
    $("#risk input").checked = false;
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise(resolve => dialog.addEventListener("close", resolve, { once: true }));
    const isConfirmed = dialog.returnValue === "evaluate";
    if (isConfirmed && $("#risk input").checked) this.dismissed.add(kind);
    return isConfirmed;
  }

  async showAttempt(number) {
    const reply = await this.jobs.follow("attempt", { number, status: 202 });
    if (reply) this.show(reply, null);
  }

  // `typed` is the text that was sent, or null if the attempt was made earlier.
  show(reply, typed) {
    if (reply.stopped || reply.status !== 200) return this.showNoVerdict(reply, typed);
    const isNew = showHtml($("#verdict"), reply.html);
    $("#verdict").hidden = false;
    if (typed !== null || $("#results").hidden) showPane("verdict");
    $("#show-verdict").hidden = false;
    if (isNew) linkFaults(reply.faults, this.state.paths);
    if (isNew || typed !== null) $("#verdict").scrollTop = 0;
    this.showProgress(reply.progress);
    this.shown = reply;
    if (reply.searching) this.followSearch(reply);

    const isFirst = this.graded === null;
    this.graded = typed ?? reply.code;
    this.evaluated = this.graded;
    this.markIfChanged();
    if (this.editor.text() !== this.graded) return;
    this.editor.mark(reply.faults);
    const [fault] = reply.faults;
    if (fault && (typed !== null || isFirst)) this.editor.goTo(fault.line, false, fault.file);
  }

  // The search for the faulty line ends after the verdict. The student may be reading or typing by
  // then, so neither the focus nor the cursor moves.
  async followSearch(first) {
    const path = `attempts/${first.number}`;
    for (let delay = FIRST_PAUSE_MS; this.shown === first; delay = Math.min(2 * delay, LONGEST_PAUSE_MS)) {
      let reply = await api(`${path}/result`);
      if (reply.status === 200) reply = await api(path);
      if (this.shown !== first) return;
      if (reply.html && !reply.searching) return this.showFinalFindings(reply);
      if (![200, 202, ...WORTH_RETRYING].includes(reply.status)) return;
      await pause(delay);
    }
  }

  showFinalFindings(reply) {
    // The level may have been changed meanwhile, and the attempt graded again.
    if (verdictOf(reply.html) !== verdictOf(this.shown.html)) return this.show(reply, null);
    if (!replaceFindings(reply.html)) return;
    linkFaults(reply.faults, this.state.paths);
    if (this.editor.text() === this.graded) this.editor.mark(reply.faults);
    $("#announce").textContent = $("#verdict .finding")?.textContent ?? "";
  }

  // An attempt that was refused or stopped leaves the last verdict. One with no score replaces it.
  async showNoVerdict(reply, typed) {
    if ([422, 503].includes(reply.status)) {
      this.shown = null;
      showHtml($("#verdict"), "");
      $("#verdict").hidden = true;
      this.editor.mark([]);
    }
    this.markIfChanged();
    await this.refresh({ withVerdict: Boolean(reply.stopped) });
    if (reply.stopped) this.evaluated = this.graded;
    if (reply.stopped && typed !== null) tell(this.state.words.stopped);
    else checked(reply);
    this.markIfChanged();
  }

  markIfChanged() {
    const text = this.editor.text();
    $("#stale").hidden = $("#verdict").hidden || text === this.graded;
    const blankCount = this.editor.blankAnswerCount?.() ?? 0;
    $("#blank").hidden = !blankCount;
    $("#blank").textContent = this.state.words.blank.replace("{count}", blankCount);
    const isKnown = this.evaluated !== null || !this.last;
    const hasNewWork = text !== (this.evaluated ?? this.state.stub) && text !== this.state.stub;
    $("#unevaluated").hidden = this.state.alone || Boolean(this.state.exam) || !isKnown || !hasNewWork || $("#evaluate").disabled;
  }

  // Says whether anything that concerns the grade has changed.
  showProgress({ levels, terms, grade, may_evaluate: mayEvaluate, last, content }) {
    this.progressCount++;
    if (this.content && content !== this.content) this.noteNewContent();
    this.content = content;
    showHtml($("#levels"), levels);
    showHtml($("#terms"), terms);
    const hasChanged = showHtml($("#grade"), grade) || last !== this.last;
    this.last = last;
    $("#evaluate").disabled = !mayEvaluate;
    if (hasChanged) happened("progress");
    this.markIfChanged();
    return hasChanged;
  }

  async noteNewContent() {
    $("#level-changed").hidden = false;
    const { code = this.state.stub } = await api(`${this.path}/stub`);
    this.state.stub = code;
  }

  // The teacher, the clock, another device or a file on disk may change the grade at any time.
  // `gradesFiles` has the server grade each file of a workspace that has changed.
  async refresh({ withVerdict = true, gradesFiles = true } = {}) {
    const count = this.progressCount;
    const reply = await api(`${this.path}/progress${gradesFiles ? "?grade" : ""}`);
    if (reply.status !== 200 || count !== this.progressCount) return;
    const hasChanged = this.showProgress(reply);
    if (withVerdict && hasChanged && reply.last && !this.jobs.isGoingOn("attempt")) this.showAttempt(reply.last);
    if (reply.grading) this.refresh();
  }
}
