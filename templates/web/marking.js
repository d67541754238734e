// The marking pages' keys, and the parts of the form that follow what is typed.
// An element with data-key is pressed by that key.
import { $, element } from "./elements.js";

const all = selector => [...document.querySelectorAll(selector)];
const form = $("#marking");
const lines = all("[data-field]");
let isUnsaved = form?.hasAttribute("data-unsaved");
// The line, or the text cell, that the marker is at.
let place;

function goTo(target, block = "nearest") {
  if (!target) return;
  place = target;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block });
}

function moveByLines(count) {
  if (!lines.includes(place)) return goTo($("[data-field].own") ?? lines[0]);
  goTo(lines[lines.indexOf(place) + count]);
}

// Lines that follow each other count as one thing.
function goToNextWriting() {
  const starts = all(".own").filter(one => !one.previousElementSibling?.matches(".own"));
  const isLater = one => !place || place.compareDocumentPosition(one) & Node.DOCUMENT_POSITION_FOLLOWING;
  goTo(starts.find(isLater) ?? starts[0], "center");
}

function commentOnLine() {
  if (!lines.includes(place)) moveByLines(0);
  if (!lines.includes(place)) return;
  let box = form.elements[place.dataset.field];
  if (!box) {
    box = element("input", { name: place.dataset.field, autocomplete: "off" });
    box.setAttribute("list", "used-comments");
    box.setAttribute("aria-label", place.closest(".code").dataset.label);
    place.after(box);
  }
  box.focus();
}

function leaveBox(box) {
  if (!box.name.startsWith("line-")) return box.blur();
  goTo(box.previousElementSibling);
  if (!box.value.trim()) box.remove();
}

function showTotals() {
  const typed = form.elements.points.value.trim();
  const items = all("[name=item]:checked").map(item => Number(item.dataset.points));
  const sum = items.reduce((total, points) => total + points, Number(typed));
  const { most, uncounted } = $("#total").dataset;
  const points = Math.max(0, Math.min(sum, Number(most)) - Number(uncounted));
  const isGiven = (typed || items.length) && !Number.isNaN(points);
  $("#total").textContent = isGiven ? Number(points.toFixed(2)) : "–";
  if ($("#count")) $("#count").textContent = all("[name=member]:checked").length + 1;
}

function changed() {
  isUnsaved = true;
  showTotals();
}

function press(target) {
  if (target.matches("h2")) return goTo(target, "start");
  if (!target.matches(".item > summary")) return target.click();
  target.parentElement.open = true;
  target.parentElement.querySelector("input").focus();
}

const FORM_KEYS = {
  j: () => moveByLines(1),
  k: () => moveByLines(-1),
  l: commentOnLine,
  w: goToNextWriting,
  p: () => $("#field-points")?.select(),
  c: () => $("#field-comment").focus(),
};

// Returns what a key does in a text box, if that is not what the browser would do.
function actionInBox(key, box) {
  if (key === "escape") return () => leaveBox(box);
  if (key !== "enter") return undefined;
  if (box.name.startsWith("line-")) return () => leaveBox(box);
  const button = box.closest(".item")?.querySelector("button");
  return button && (() => button.click());
}

function actionOf(event) {
  const key = event.key?.toLowerCase();
  if (event.isComposing || event.altKey) return undefined;
  if (event.ctrlKey || event.metaKey) return form && key === "enter" && (() => $("#save").click());
  if (event.target.matches("textarea, input:not([type=checkbox])")) return actionInBox(key, event.target);
  if (key === "enter" && event.target.matches("a, button, summary")) return undefined;
  if (form && Object.hasOwn(FORM_KEYS, key)) return FORM_KEYS[key];
  const target = all("[data-key]").find(one => one.dataset.key === key);
  // A key that is held down must not go on to mark answers that nobody has read.
  return target && (() => event.repeat || press(target));
}

addEventListener("keydown", event => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

if (form) {
  form.addEventListener("input", changed);
  form.addEventListener("submit", () => { isUnsaved = false; });
  addEventListener("signedout", () => { isUnsaved = false; });
  addEventListener("beforeunload", event => isUnsaved && event.preventDefault());
  for (const line of lines) {
    line.addEventListener("click", event => {
      place = line;
      const isOnNumber = event.offsetX < parseFloat(getComputedStyle(line).paddingLeft);
      if (event.target === line && isOnNumber) commentOnLine();
    });
  }
  $("#full")?.addEventListener("click", () => {
    form.elements.points.value = $("#total").dataset.most;
    changed();
  });
  $("#tick-all")?.addEventListener("click", () => {
    const areAllTicked = !$("[name=member]:not(:checked)");
    for (const member of all("[name=member]")) member.checked = !areAllTicked;
    changed();
  });
  showTotals();
  // A long notebook opens at its question, unless there is a refusal to read.
  if (!isUnsaved) goTo($("[data-asks]"));
}
