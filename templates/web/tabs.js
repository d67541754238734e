// A tab for each file of a level. The rest of the page sees all the files as one text, which is
// written as in grader/store/draft_text.py.
import { openEditor } from "./editor.js";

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

// Has what an editor has, and also textWith(codeByPath) and show(path).
export async function openTabs(bar, box, state, on) {
  const [mainPath] = state.paths;
  const filesIn = text => new Map([...splitFiles(state.stub, mainPath), ...splitFiles(text, mainPath)]);
  let files = filesIn(state.code), current = mainPath, faults = [], isSwitching = false;

  const editor = await openEditor(box, { ...state, code: files.get(current) }, { ...on, change });
  editor.open(current, files.get(current));

  function change() {
    if (isSwitching) return;
    files.set(current, editor.text());
    faults = [];
    draw();
    on.change();
  }

  // The tabs are made again only if the files are others, so that a tab keeps the focus.
  function draw() {
    const paths = [...files.keys()];
    if (paths.join("\n") !== [...bar.children].map(tab => tab.textContent).join("\n")) {
      bar.replaceChildren(...paths.map(path => Object.assign(document.createElement("button"), { textContent: path })));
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
    isSwitching = true;
    editor.open(current, files.get(current));
    isSwitching = false;
    editor.mark(faults.filter(({ file }) => file === current));
    draw();
    const tab = bar.querySelector("[aria-selected=true]");
    bar.scrollLeft = tab.offsetLeft - (bar.clientWidth - tab.offsetWidth) / 2;
    return tab;
  }

  bar.addEventListener("click", ({ target }) => {
    if (target === bar) return;
    show(target.textContent);
    editor.focus();
  });
  bar.addEventListener("keydown", event => {
    const paths = [...files.keys()], at = paths.indexOf(current);
    const index = { ArrowLeft: at - 1, ArrowRight: (at + 1) % paths.length, Home: 0, End: -1 }[event.key];
    if (index === undefined || event.altKey) return;
    event.preventDefault();
    show(paths.at(index)).focus();
  });
  draw();

  return {
    show,
    current: () => current,
    focus: editor.focus,
    text: () => joinFiles(files),
    textWith: codeByPath => joinFiles(new Map([...files, ...Object.entries(codeByPath)])),
    replace(text) {
      files = filesIn(text);
      faults = [];
      show(current);
      on.change();
    },
    mark(found) {
      faults = found;
      show(current);
    },
    goTo(line, focus, path) {
      show(path);
      editor.goTo(line, focus);
    },
  };
}
