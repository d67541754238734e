// A code box that is Monaco, the editor of VS Code.
import { element } from "./elements.js";
import { regionsOf } from "./regions.js";

const PADDING = 8;
const theme = () => document.documentElement.dataset.theme === "dark" ? "dark" : "light";

export async function loadMonaco(folder) {
  const run = src => new Promise((onload, onerror) => document.head.append(element("script", { src, onload, onerror })));
  const load = name => new Promise((resolve, reject) => require([name], resolve, reject));
  await run(`${folder}/loader.js`);
  require.config({ paths: { vs: location.origin + folder } });
  if (document.documentElement.lang === "zh-CN") {
    // Its loader looks for this file under another name.
    await run(`${folder}/nls.messages.zh-cn.js.js`);
    await load("vs/nls.messages.zh-cn.js");
  }
  await load("vs/editor/editor.main");

  // Monaco's own colours have too little contrast on a shaded region.
  const { editor } = window.monaco;
  editor.defineTheme("light", {
    base: "vs", inherit: true,
    rules: [{ token: "comment", foreground: "0b6b0b" }, { token: "number", foreground: "076b47" }],
    colors: { "editorBracketHighlight.foreground2": "#1f6e1f" },
  });
  editor.defineTheme("dark", {
    base: "vs-dark", inherit: true,
    rules: [{ token: "comment", foreground: "86b872" }],
    colors: { "editor.background": "#14181f", "editorLineNumber.foreground": "#9da9ba" },
  });
  addEventListener("theme", () => editor.setTheme(theme()));
  return window.monaco;
}

// A box that `grows` is as high as its text. `next` is called at Shift+Enter, if it is given.
export function monacoBox(monaco, parent, { text, label, grows, change, leave, next }) {
  const box = parent.appendChild(element("div", { className: "code-box" }));
  const model = monaco.editor.createModel(text, "python");
  model.setEOL(monaco.editor.EndOfLineSequence.LF);
  const editor = monaco.editor.create(box, {
    model, theme: theme(), ariaLabel: label, fontSize: 14, lineNumbersMinChars: 3,
    automaticLayout: true, minimap: { enabled: false }, scrollBeyondLastLine: false,
    padding: { top: PADDING, bottom: PADDING }, scrollbar: { alwaysConsumeMouseWheel: !grows },
    renderLineHighlightOnlyWhenFocus: true, renderFinalNewline: "on", overviewRulerLanes: grows ? 0 : 3, folding: !grows,
    stickyScroll: { enabled: false }, detectIndentation: false, wordWrap: "on", fixedOverflowWidgets: true,
    // A list of words that opens by itself would take the next Esc, Tab, Enter or arrow key.
    quickSuggestions: false, suggestOnTriggerCharacters: false, acceptSuggestionOnEnter: "off",
    occurrencesHighlight: "off", unusualLineTerminators: "off",
    unicodeHighlight: { allowedLocales: { "zh-hans": true } },
  });

  const shading = editor.createDecorationsCollection();
  function shade() {
    const options = { isWholeLine: true, className: "region", linesDecorationsClassName: "region-edge" };
    const ranges = regionsOf(model.getValue()).map(([first, last]) => new monaco.Range(first, 1, last, 1));
    shading.set(ranges.map(range => ({ range, options })));
  }

  function mark(faults) {
    const markers = faults.filter(({ line }) => line <= model.getLineCount()).map(({ line, message }) => ({
      message, severity: monaco.MarkerSeverity.Error, startLineNumber: line, endLineNumber: line,
      startColumn: model.getLineFirstNonWhitespaceColumn(line), endColumn: model.getLineMaxColumn(line),
    }));
    monaco.editor.setModelMarkers(model, "grader", markers);
  }

  function startAt(wanted) {
    const line = Math.min(wanted, model.getLineCount());
    editor.layout();
    editor.setPosition({ lineNumber: line, column: model.getLineMaxColumn(line) });
    editor.revealLineInCenterIfOutsideViewport(line, monaco.editor.ScrollType.Immediate);
  }

  // A box that grows does not scroll, so what is round it must.
  function reveal(line, block) {
    if (!grows) return editor.revealLineInCenterIfOutsideViewport(line, monaco.editor.ScrollType.Immediate);
    const place = box.appendChild(element("div", { className: "place" }));
    place.style.top = `${editor.getTopForLineNumber(line)}px`;
    place.scrollIntoView({ block });
    place.remove();
  }

  function fitHeight() {
    box.style.height = `${editor.getContentHeight()}px`;
    editor.layout();
  }

  if (grows) {
    fitHeight();
    editor.onDidContentSizeChange(fitHeight);
    editor.onDidChangeCursorPosition(({ position, source }) => source === "keyboard" && reveal(position.lineNumber, "nearest"));
  }
  editor.onDidChangeModelContent(() => {
    shade();
    mark([]);
    change();
  });

  // In Firefox and Safari, Monaco 0.55 drops a key that is typed over a selection made backwards.
  editor.onKeyDown(({ browserEvent: event }) => {
    const isShortcut = (event.ctrlKey && !event.altKey) || event.metaKey;
    const isText = event.key?.length === 1 || ["Process", "Dead", "Unidentified"].includes(event.key);
    const selections = editor.getSelections();
    const isBackwards = selections.some(one => one.getDirection() === monaco.SelectionDirection.RTL);
    if (!isText || isShortcut || !isBackwards) return;
    editor.setSelections(selections.map(one => monaco.Selection.fromRange(one, monaco.SelectionDirection.LTR)));
  });

  // An action's keys work only in its own editor. A command's would work in the newest one.
  const { KeyCode, KeyMod } = monaco;
  const bind = (id, key, run, precondition) => editor.addAction({ id, label: id, keybindings: [key], run, precondition });
  const actions = [
    bind("leave", KeyCode.Escape, () => leave(), "!suggestWidgetVisible && !findWidgetVisible && !editorHasSelection"),
    next && bind("next", KeyMod.Shift | KeyCode.Enter, () => next()),
  ];
  shade();

  return {
    element: box,
    mark,
    startAt,
    text: () => model.getValue(),
    focus: () => editor.focus(),
    goTo(line, focus) {
      editor.layout();
      if (focus) startAt(line);
      reveal(Math.min(line, model.getLineCount()), "center");
      if (focus) editor.focus();
    },
    replace(newText) {
      const view = editor.saveViewState();
      editor.pushUndoStop();
      editor.executeEdits("", [{ range: model.getFullModelRange(), text: newText }]);
      editor.pushUndoStop();
      editor.restoreViewState(view);
    },
    dispose() {
      for (const part of [...actions, editor, model]) part?.dispose();
      box.remove();
    },
  };
}
