// A code box for phones: a text area that wraps, over a copy of its lines that has their numbers.
import { element } from "./elements.js";
import { regionsOf } from "./regions.js";

const INDENT = "    ";

// It takes what `monacoBox` takes.
export function plainBox(parent, { text, label, change, leave, next }) {
  const lines = element("div", { className: "lines", ariaHidden: "true" });
  const area = element("textarea", { value: text, spellcheck: false, autocapitalize: "off", autocomplete: "off" });
  area.setAttribute("autocorrect", "off");
  area.setAttribute("aria-label", label);
  const box = parent.appendChild(element("div", { className: "code-box plain" }, element("div", {}, lines, area)));

  // The copy also gives the text area its height.
  function drawLines() {
    const texts = area.value.split("\n");
    const regions = regionsOf(area.value);
    while (lines.childElementCount > texts.length) lines.lastChild.remove();
    while (lines.childElementCount < texts.length) lines.append(element("div"));
    [...lines.children].forEach((line, index) => {
      if (line.textContent !== texts[index]) line.textContent = texts[index];
      const isInRegion = regions.some(([first, last]) => first <= index + 1 && index < last);
      line.className = isInRegion ? "region" : "";
    });
  }

  function changed() {
    drawLines();
    change();
  }

  function putCaretAtEndOf(line) {
    const end = area.value.split("\n").slice(0, line).join("\n").length;
    area.setSelectionRange(end, end);
  }

  area.addEventListener("input", changed);
  // Backspace takes away a whole step of indentation, as Enter has added one.
  area.addEventListener("beforeinput", event => {
    const caret = area.selectionStart;
    if (event.inputType !== "deleteContentBackward" || event.isComposing || caret !== area.selectionEnd) return;
    const before = area.value.slice(0, caret).split("\n").pop();
    if (/^ +$/.test(before)) area.selectionStart = caret - ((before.length - 1) % INDENT.length + 1);
  });
  area.addEventListener("keydown", event => {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") return leave();
    if (event.shiftKey) {
      if (event.key !== "Enter" || !next) return;
      event.preventDefault();
      return next();
    }
    if (event.key === "Tab" && area.selectionStart !== area.selectionEnd) return;
    const line = area.value.slice(0, area.selectionStart).split("\n").pop();
    const newLine = "\n" + /^\s*/.exec(line)[0] + (line.trimEnd().endsWith(":") ? INDENT : "");
    const typed = { Tab: INDENT, Enter: newLine }[event.key];
    if (typed && document.execCommand("insertText", false, typed)) event.preventDefault();
  });
  drawLines();

  return {
    element: box,
    text: () => area.value,
    // With a touch screen, it would bring up the keyboard over the task.
    focus: () => matchMedia("(pointer: fine)").matches && area.focus({ preventScroll: true }),
    dispose: () => box.remove(),
    startAt(line) {
      putCaretAtEndOf(line);
      box.scrollTop = (lines.children[line - 1]?.offsetTop ?? 0) - box.clientHeight / 3;
    },
    replace(newText) {
      area.value = newText;
      changed();
    },
    mark(faults) {
      const faulty = new Set(faults.map(({ line }) => line));
      [...lines.children].forEach((line, index) => line.classList.toggle("fault", faulty.has(index + 1)));
    },
    // Nothing is selected, so that the next key replaces nothing.
    goTo(line, focus) {
      if (!focus) return;
      putCaretAtEndOf(line);
      area.focus({ preventScroll: true });
      (lines.children[line - 1] ?? lines.lastChild).scrollIntoView({ block: "center" });
    },
  };
}
