// The student's page: evaluating, hints, history and files.
import { Draft } from "./draft.js";
import { openEditor } from "./editor.js";
import { openTabs } from "./tabs.js";

const $ = selector => document.querySelector(selector);
const state = JSON.parse($("#state").textContent), { words } = state;
const here = `levels/${encodeURIComponent(state.level)}`;
const hasTabs = state.paths.length > 0;
let draft, undone, graded, faults = [], latest = 0;

// Never throws: with no connection, the status is 0.
async function api(path, options = {}) {
  try {
    const reply = await fetch(`/api/${path}`, { ...options, headers: { "X-CSRF-Token": state.csrf, Prefer: "respond-async" } });
    return { ...await reply.json(), status: reply.status };
  } catch {
    return { status: 0 };
  }
}

function tell(message, undo = null) {
  undone = undo;
  $("#notice span").textContent = message;
  $("#notice").hidden = !message;
  $("#undo").hidden = undo === null;
}

// Returns the reply if all went well, and otherwise says what did not.
function checked(reply) {
  if (reply.status === 200) return reply;
  tell(reply.error ?? words.unreachable);
  return null;
}

// Nothing gives way until the server has a copy of it.
async function keepCopy(code) {
  return checked(await api(`${here}/copies`, { method: "POST", body: JSON.stringify({ code }) }));
}

async function replace(code) {
  const before = editor.text();
  if (!await keepCopy(before)) return;
  editor.replace(code);
  tell(words.replaced, before);
}

// A workspace's files may be changed in another editor. The server grades them when it is asked.
async function refreshLevels() {
  const reply = state.alone && await api(`${here}/progress`);
  if (reply.status !== 200) return;
  if (!$("#levels").contains(document.activeElement)) $("#levels").innerHTML = reply.levels;
  if (reply.grading) refreshLevels();
}

// Makes each place of a finding a link. With tabs, the link also says which file it is in.
function linkFaults() {
  const findings = document.querySelectorAll("#verdict .finding");
  faults.forEach(({ finding, file, line }, index) => {
    const paragraph = findings[finding], place = `${file}:${line}`;
    let link = paragraph.querySelector("a:not([data-fault])");
    if (hasTabs && file !== state.paths[0]) {
      const words = [...paragraph.childNodes].find(node => node.nodeType === Node.TEXT_NODE && node.data.includes(place));
      if (!words) return;
      const found = words.splitText(words.data.indexOf(place));
      found.splitText(place.length);
      found.replaceWith(link = Object.assign(document.createElement("a"), { href: "#editor" }));
    }
    if (!link) return;
    link.dataset.fault = index;
    if (hasTabs) link.textContent = place;
  });
}

function goToFault({ line, file }, focus) {
  editor.goTo(line, focus, file);
}

async function choose(keepMine) {
  if (await keepCopy(keepMine ? draft.other.code : editor.text())) tell(words.replaced, draft.resolve(keepMine));
}

function markIfStale() {
  $("#stale").hidden = $("#verdict").hidden || editor.text() === graded;
}

async function evaluate() {
  if ($("#evaluate").ariaDisabled === "true" || $("#evaluate").disabled) return;
  $("#evaluate").ariaDisabled = "true";
  $("#status").textContent = words.grading;
  tell("");
  const code = editor.text();
  await draft.save();
  const reply = await api(`${here}/attempts`, { method: "POST", body: JSON.stringify({ code }) });
  $("#evaluate").ariaDisabled = "false";
  await follow(reply, code);
}

// Waits for the verdict, through a restart of the server if need be.
async function follow(reply, evaluated = null) {
  const turn = ++latest, { number } = reply;
  $("#verdict").ariaBusy = "true";
  while (number && (reply.status === 202 || reply.status === 0 || reply.status === 429)) {
    $("#status").textContent = !reply.status ? words.unreachable : reply.place ? words.place.replace("{place}", reply.place) : words.grading;
    if (reply.status !== 202) await new Promise(resolve => setTimeout(resolve, 1500));
    reply = await api(`attempts/${number}`);
    if (turn !== latest) return;
  }
  $("#status").textContent = "";
  $("#verdict").ariaBusy = "false";
  // An attempt that was refused leaves the last result where it is.
  if (!checked(reply) && reply.status === 403) return;
  $("#verdict").hidden = reply.status !== 200;
  if (reply.status !== 200) return markIfStale();
  $("#verdict").innerHTML = reply.html;
  $("#levels").innerHTML = reply.levels;
  $("#verdict").scrollTop = 0;
  faults = reply.faults;
  linkFaults();
  graded = evaluated ?? reply.code;
  markIfStale();
  if (editor.text() === graded) {
    editor.mark(faults);
    if (faults.length) goToFault(faults[0], false);
  }
  if (evaluated === null) return;
  $("#announce").textContent = $("#verdict .verdict").textContent + ($("#verdict .finding")?.textContent ?? "");
  $("#verdict header").scrollIntoView({ block: innerWidth > 800 ? "nearest" : "center" });
  $("#onward")?.focus({ preventScroll: true });
}

const on = {
  change() { draft?.changed(); markIfStale(); },
  evaluate,
  // Tab types spaces in the editor, so this is the keyboard's way to the tabs too.
  leave: () => $(hasTabs ? "#tabs [aria-selected=true]" : "#evaluate").focus(),
};
const editor = await (hasTabs ? openTabs($("#tabs"), $("#editor"), state, on) : openEditor($("#editor"), state, on));
draft = new Draft(state, editor, api, {
  status: (word, reason) => { $("#saving").textContent = reason ?? words[word]; },
  conflict: isThere => { $("#conflict").hidden = !isThere; },
  taken: refreshLevels,
});

const clicks = {
  "#evaluate": evaluate,
  "#reset": () => replace(state.stub),
  "#undo": () => { editor.replace(undone); tell(""); },
  "#upload": () => $("#file").click(),
  "#mine": () => choose(true),
  "#theirs": () => choose(false),
  "[data-fault]": link => goToFault(faults[link.dataset.fault], true),
  async ".download"(link) {
    if (await draft.save()) location.href = link.href;
    else if (!draft.other) tell(words.unreachable);
  },
  async "#hint"() {
    const reply = checked(await api(`${here}/hints`, { method: "POST" }));
    if (reply) $("#hints").innerHTML = reply.html;
    $(".hint:last-of-type")?.focus();
  },
  async "#history"() {
    const reply = checked(await api(`${here}/attempts`));
    if (!reply) return;
    $("#attempts > div").innerHTML = reply.html;
    $("#attempts").showModal();
  },
  "[data-copy]": button => { $("#attempts").close(); replace(button.dataset.copy); },
  async "[data-restore]"(button) {
    const reply = checked(await api(`attempts/${button.dataset.restore}/code`));
    $("#attempts").close();
    if (reply) replace(reply.code);
  },
};
addEventListener("click", event => {
  const selector = Object.keys(clicks).find(one => event.target.closest(one));
  if (!selector) return;
  event.preventDefault();
  clicks[selector](event.target.closest(selector));
});
addEventListener("keydown", event => {
  const action = (event.ctrlKey || event.metaKey) && { Enter: evaluate, s: () => draft.save() }[event.key];
  if (!action || event.defaultPrevented) return;
  event.preventDefault();
  action();
});
$("#file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  const query = file && new URLSearchParams({ name: file.name, tab: hasTabs ? editor.current() : "" });
  const reply = file && checked(await api(`${here}/upload?${query}`, { method: "POST", body: file }));
  if (reply?.path) editor.show(reply.path);
  if (reply) replace(hasTabs ? editor.textWith(reply.files) : reply.code);
  target.value = "";
});

$("#levels [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
$("#work").inert = false;
editor.focus();
document.body.dataset.ready = "";
addEventListener("focus", refreshLevels);
if (state.grading) refreshLevels();
if (state.last) follow({ number: state.last, status: 202 });
