// The editor of a level's whole text: one file, a tab for each of several, or a notebook's cells.
//
// Each of the three has text(), replace(text), mark(faults), goTo(line, focus, file), focus() and
// dispose(). They are made of code boxes, which are Monaco's where that works, and else plain.
import { loadMonaco, monacoBox } from "./monaco_box.js";
import { openNotebook } from "./notebook.js";
import { isNotebook } from "./notebook_text.js";
import { plainBox } from "./plain_box.js";
import { firstLineToWrite } from "./regions.js";
import { openTabs } from "./tabs.js";

// `on` has change() and leave().
export async function openEditor(box, tabBar, state, on) {
  const isSmall = matchMedia("(max-width: 800px), (pointer: coarse)").matches;
  const monaco = isSmall ? null : await loadMonaco(state.editor).catch(() => null);
  const codeBox = (parent, options) => monaco ? monacoBox(monaco, parent, options) : plainBox(parent, options);
  keepTabForMoving(box);

  if (state.paths.length) return openTabs(tabBar, box, codeBox, state, on);

  function open(text) {
    box.classList.toggle("notebook", isNotebook(text));
    if (isNotebook(text)) return openNotebook(box, codeBox, text, state, on);
    const file = codeBox(box, { text, label: state.words.code, ...on });
    file.startAt(firstLineToWrite(text));
    return file;
  }

  let view = open(state.code);
  return {
    text: () => view.text(),
    mark: faults => view.mark(faults),
    goTo: (line, focus) => view.goTo(line, focus),
    focus: () => view.focus(),
    blankAnswerCount: () => view.blankAnswerCount?.(),
    replace(text) {
      if (isNotebook(text) === box.classList.contains("notebook")) return view.replace(text);
      view.dispose();
      view = open(text);
      on.change();
    },
  };
}

// Tab indents only once the student has typed or clicked in the editor. Until then it moves the
// focus, so that passing through the editor by keyboard changes nothing.
function keepTabForMoving(box) {
  let isPassingThrough = false;
  addEventListener("pointerdown", () => { isPassingThrough = false; }, true);
  addEventListener("keydown", event => {
    if (event.key === "Tab") {
      isPassingThrough ||= !box.contains(event.target) || !event.target.closest(".code-box");
      if (isPassingThrough) event.stopPropagation();
    } else if (!["Shift", "Control", "Alt", "Meta"].includes(event.key)) {
      isPassingThrough = false;
    }
  }, true);
}
