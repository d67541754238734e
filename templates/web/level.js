// The student's page. It puts its parts together, and has the buttons that need no file of their own.
import { api, pause, post } from "./api.js";
import { Draft, sendLeftovers } from "./draft.js";
import { openEditor } from "./editor.js";
import { $ } from "./elements.js";
import { Evaluation } from "./evaluation.js";
import { followExam } from "./exam_level.js";
import { setUpHistory } from "./history.js";
import { Jobs } from "./jobs.js";
import { movedLine } from "./moved_line.js";
import { checked, happened, tell } from "./notice.js";
import { PrivateStorage } from "./private_storage.js";
import { scrollToResults, showPane } from "./results.js";

const state = JSON.parse($("#state").textContent);
const { words } = state;
const here = `levels/${encodeURIComponent(state.level)}`;
const hasTabs = state.paths.length > 0;
// A workspace's files may be changed in another editor at any moment.
const REFRESH_MS = state.alone ? 1500 : 30_000;
const LEFTOVERS_WAIT_MS = 5000;
const LONGEST_SIGN_OUT_WAIT_MS = 3000;

const storage = new PrivateStorage(state.key);
const leftovers = await sendLeftovers(storage, state.owner);
if (leftovers.any) {
  const { code = state.code, version = state.version } = await api(`${here}/draft`);
  Object.assign(state, { code, version });
}

let draft, evaluation;
// The text whose output is shown.
let lastRun;
const editor = await openEditor($("#editor"), $("#tabs"), state, {
  replace,
  change() {
    draft?.changed();
    evaluation?.markIfChanged();
    happened("typing");
  },
  // Tab types spaces in the editor, so this is the keyboard's way to the tabs too.
  leave: () => $(hasTabs ? "#tabs [aria-selected=true]" : $("#evaluate").disabled ? "#run" : "#evaluate").focus(),
});
draft = new Draft(state, editor, storage, {
  status(word, reason) {
    $("#saving").textContent = reason ?? words[word];
  },
  refused(reason) {
    $("#saving").textContent = `${reason} ${words.refused}`;
    if (!$("#evaluate").disabled) evaluation.refresh();
  },
  conflict(isThere) {
    $("#conflict").hidden = !isThere;
  },
  settled: keptMine => keptMine ? tell(words.keptThisText, { until: null }) : tell(words.tookLaterText),
  taken: () => evaluation.refresh(),
});
const jobs = new Jobs(words);
evaluation = new Evaluation(state, editor, draft, jobs);
setUpHistory(here, editor, draft, replace);
if (state.exam) followExam(state, draft, evaluation, storage);

function replace(code) {
  const before = draft.replace(code);
  tell(words.replaced, { until: null, undo: () => replace(before) });
}

async function run() {
  const body = { code: editor.text(), stdin: $("#stdin").value };
  if (hasTabs) body.file = editor.current();
  // The run may use another level's draft, but this one's is in the request.
  draft.save();
  const reply = await jobs.follow("run", post(`${here}/runs`, body));
  if (!reply || !checked(reply)) return;
  lastRun = body.code;
  $("#output").innerHTML = reply.html;
  showPane("output");
  $("#output").scrollTop = 0;
  $("#announce").textContent = words.ran;
  scrollToResults();
  $("#output .traceback")?.scrollIntoView({ block: "nearest" });
}

// The student may have edited the code since it was run.
function goToLine(link) {
  const { file, line } = link.dataset;
  const texts = [link.closest("#output") ? lastRun : evaluation.graded, editor.text()];
  const [earlier, present] = hasTabs ? texts.map(text => editor.fileIn(text, file)) : texts;
  editor.goTo(movedLine(earlier, present, Number(line)), true, file);
}

async function upload(file) {
  if (file.size > state.maxUpload) return tell(words.tooLarge);
  const query = new URLSearchParams({ name: file.name, tab: hasTabs ? editor.current() : "" });
  const reply = checked(await api(`${here}/upload?${query}`, { method: "POST", body: file }));
  if (!reply) return;
  if (reply.path) editor.show(reply.path);
  replace(hasTabs ? editor.textWith(reply.files) : reply.code);
}

function refresh({ gradesFiles = true } = {}) {
  if (document.hidden) return;
  draft.pull();
  evaluation.refresh({ gradesFiles });
}

function choose(keepMine) {
  draft.resolve(keepMine);
  tell(words.otherIsKept);
  editor.focus();
}

const clicks = {
  "#evaluate": () => evaluation.evaluate(),
  "#run": run,
  "#reset": () => replace(state.stub),
  "#upload": () => $("#file").click(),
  "#mine": () => choose(true),
  "#theirs": () => choose(false),
  "#results a[data-line]": goToLine,
  "[data-lock]"(button) {
    tell(button.dataset.lock, { until: "progress" });
    $("#notice").scrollIntoView({ block: "nearest" });
  },
  "#show-stdin"(button) {
    $("#stdin-box").hidden = !$("#stdin-box").hidden;
    button.ariaExpanded = !$("#stdin-box").hidden;
    $("#stdin").focus();
  },
  async ".download"(link) {
    if (await draft.save()) location.href = link.href;
    else if (!draft.other) tell(words.notSaved);
  },
  async "#to-exam"(link) {
    await draft.save();
    location.href = link.href;
  },
  async "#hint"() {
    const reply = checked(await post(`${here}/hints`));
    if (reply) $("#hints").innerHTML = reply.html;
    $(".hint:last-of-type")?.focus();
  },
  // What cannot be sent in time stays in the browser, for this person's next visit.
  async "#bar form button"(button) {
    const sending = draft.save().then(() => sendLeftovers(storage, state.owner));
    await Promise.race([sending, pause(LONGEST_SIGN_OUT_WAIT_MS)]);
    button.form.requestSubmit(button);
  },
};
addEventListener("click", event => {
  const selector = Object.keys(clicks).find(one => event.target.closest(one));
  if (!selector) return;
  event.preventDefault();
  clicks[selector](event.target.closest(selector));
});

// These keys work anywhere, so they are taken before the editor sees them.
addEventListener("keydown", event => {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.isComposing) return;
  const action = { Enter: event.shiftKey ? run : () => evaluation.evaluate(), s: () => draft.save() }[event.key];
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}, true);

$("#file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  if (file) await upload(file);
  target.value = "";
});

const stdinName = `input ${state.owner} ${state.level}`;
$("#stdin").value = storage.get(stdinName) ?? "";
$("#stdin").addEventListener("input", () => storage.set(stdinName, $("#stdin").value));
// Input that a run will be given must be in sight.
$("#stdin-box").hidden = !$("#stdin").value;
$("#show-stdin").ariaExpanded = !$("#stdin-box").hidden;

// Code that is still being typed must not be run.
setInterval(() => refresh({ gradesFiles: false }), REFRESH_MS);
addEventListener("focus", () => refresh());
addEventListener("pageshow", event => event.persisted && refresh());
document.addEventListener("visibilitychange", () => refresh());
addEventListener("online", async () => {
  refresh();
  // By then, the pages that are still open have sent their own.
  await pause(LEFTOVERS_WAIT_MS);
  sendLeftovers(storage, state.owner);
});

if (leftovers.any) $("#saving").textContent = words.saved;
if (leftovers.onlyInHistory) tell(words.recovered.replace("{title}", () => leftovers.onlyInHistory), { until: null });
if (state.progress.grading || leftovers.any) evaluation.refresh();
$("#levels [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
// A formula that is wider than its place scrolls, which the keyboard must be able to do.
for (const formula of document.querySelectorAll("#task math[display=block]")) formula.tabIndex = 0;
$("#work").inert = false;
editor.focus();
document.body.dataset.ready = "";
