// A tab for each file of a level. The rest of the page sees all the files as one text, which is
// written as in grader/store/draft_text.py.
import { element } from "./elements.js";
import { firstLineToWrite } from "./regions.js";

const HEADING = "# %% [file] ", LIKE_A_HEADING = /^#+ %% \[file\] /;

function joinFiles(files) {
  const escape = line => LIKE_A_HEADING.test(line) ? "#" + line : line;
  return [...files].flatMap(([path, text]) => [HEADING + path, ...text.split("\n").map(escape)]).join("\n");
}

function splitFiles(text, mainPath) {
  const linesByPath = new Map();
  let path = mainPath;
  for (const line of text.split("\n")) {
    const isHeading = line.startsWith(HEADING);
    if (isHeading) path = line.slice(HEADING.length);
    if (!linesByPath.has(path)) linesByPath.set(path, []);
    if (!isHeading) linesByPath.get(path).push(LIKE_A_HEADING.test(line) ? line.slice(1) : line);
  }
  return [...linesByPath].map(([path, lines]) => [path, lines.join("\n")]);
}

// Has what an editor has, and also current(), fileIn(text, path), textWith(codeByPath) and show(path).
export function openTabs(bar, box, codeBox, state, on) {
  const [mainPath] = state.paths;
  const filesIn = text => new Map([...splitFiles(state.stub, mainPath), ...splitFiles(text, mainPath)]);
  // Each file has a code box of its own, so that Undo never brings in another file's text.
  const boxes = new Map();
  let files = filesIn(state.code);
  let current = mainPath;
  let faults = [];
  let isReplacing = false;

  function change(path) {
    if (isReplacing) return;
    files.set(path, boxes.get(path).text());
    faults = [];
    draw();
    on.change();
  }

  // The tabs are made again only if the files are others, so that a tab keeps the focus.
  function draw() {
    const paths = [...files.keys()];
    if (paths.join("\n") !== [...bar.children].map(tab => tab.textContent).join("\n")) {
      bar.replaceChildren(...paths.map(path => element("button", { textContent: path })));
    }
    [...bar.children].forEach((tab, index) => {
      const isCurrent = paths[index] === current;
      Object.assign(tab, { id: `tab-${index}`, tabIndex: isCurrent ? 0 : -1 });
      tab.setAttribute("role", "tab");
      tab.setAttribute("aria-controls", box.id);
      tab.setAttribute("aria-selected", isCurrent);
      tab.classList.toggle("faulty", faults.some(({ file }) => file === paths[index]));
      if (isCurrent) box.setAttribute("aria-labelledby", tab.id);
    });
  }

  function show(path) {
    current = files.has(path) ? path : mainPath;
    for (const [other, { element }] of boxes) element.hidden = other !== current;
    if (!boxes.has(current)) {
      const shown = current;
      const text = files.get(shown);
      boxes.set(shown, codeBox(box, { text, label: state.words.code, leave: on.leave, change: () => change(shown) }));
      boxes.get(shown).startAt(firstLineToWrite(text));
    }
    for (const [other, { mark }] of boxes) mark(other === current ? faults.filter(({ file }) => file === other) : []);
    draw();
    const tab = bar.querySelector("[aria-selected=true]");
    bar.scrollLeft = tab.offsetLeft - (bar.clientWidth - tab.offsetWidth) / 2;
    return tab;
  }

  bar.addEventListener("click", ({ target }) => {
    if (target === bar) return;
    show(target.textContent);
    boxes.get(current).focus();
  });
  bar.addEventListener("keydown", event => {
    const paths = [...files.keys()], at = paths.indexOf(current);
    const index = { ArrowLeft: at - 1, ArrowRight: (at + 1) % paths.length, Home: 0, End: -1 }[event.key];
    if (index === undefined || event.altKey) return;
    event.preventDefault();
    show(paths.at(index)).focus();
  });
  show(current);

  return {
    show,
    fileIn: (text, path) => filesIn(text).get(path) ?? "",
    current: () => current,
    focus: () => boxes.get(current).focus(),
    text: () => joinFiles(files),
    textWith: codeByPath => joinFiles(new Map([...files, ...Object.entries(codeByPath)])),
    replace(text) {
      files = filesIn(text);
      faults = [];
      isReplacing = true;
      for (const [path, file] of boxes) {
        if (files.has(path) && file.text() !== files.get(path)) file.replace(files.get(path));
      }
      isReplacing = false;
      show(current);
      on.change();
    },
    mark(found) {
      faults = found;
      show(current);
    },
    goTo(line, focus, path) {
      show(path);
      boxes.get(current).goTo(line, focus);
    },
  };
}
