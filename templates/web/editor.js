// The code editor: Monaco where it works, and a plain text area on a phone.
const MARKER = /^[\s#*=_\/~'"＊＃-]*#[\s#*=_\/~'"＊＃-]*(begin|end)[\s#*=_\/~'"＊＃-]*$/i;

// Each has: text(), replace(text), mark(faults), goTo(line) and, for tabs, open(path, text).
export async function openEditor(box, state, on) {
  const area = box.querySelector("textarea");
  const isSmall = matchMedia("(max-width: 800px), (pointer: coarse)").matches;
  area.value = state.code;
  area.readOnly = true;
  const monaco = isSmall ? null : await loadMonaco(state.editor).catch(() => null);
  return monaco ? rich(monaco, box, state, on) : plain(area, on);
}

async function loadMonaco(folder) {
  const run = src => new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })));
  const load = name => new Promise((resolve, reject) => require([name], resolve, reject));
  await run(`${folder}/loader.js`);
  require.config({ paths: { vs: location.origin + folder } });
  if (document.documentElement.lang === "zh-CN") {
    // Its loader looks for this file under another name.
    await run(`${folder}/nls.messages.zh-cn.js.js`);
    await load("vs/nls.messages.zh-cn.js");
  }
  await load("vs/editor/editor.main");
  return window.monaco;
}

function regionsOf(text) {
  const regions = [];
  let first = 0;
  text.split("\n").forEach((line, index) => {
    const word = line.length < 200 && MARKER.exec(line)?.[1].toLowerCase();
    if (word === "end" && first) regions.push([first, index + 1]);
    if (word) first = word === "begin" ? index + 1 : 0;
  });
  return regions;
}

function rich(monaco, box, state, on) {
  monaco.editor.defineTheme("dark", { base: "vs-dark", inherit: true, rules: [], colors: { "editor.background": "#14181f" } });
  const theme = () => document.documentElement.dataset.theme === "dark" ? "dark" : "vs";
  box.replaceChildren();
  const editor = monaco.editor.create(box, {
    value: state.code, language: "python", theme: theme(), ariaLabel: state.words.code, fontSize: 14,
    automaticLayout: true, minimap: { enabled: false }, scrollBeyondLastLine: false, padding: { top: 8 },
    stickyScroll: { enabled: false }, detectIndentation: false, wordWrap: "on", fixedOverflowWidgets: true,
    // Enter must never accept a word in place of a new line, or interrupt an input method.
    acceptSuggestionOnEnter: "off", occurrencesHighlight: "off", unicodeHighlight: { allowedLocales: { "zh-hans": true } },
  });
  // Each file has a model of its own, so that Undo never brings in another file's text.
  const opened = new Map(), shading = editor.createDecorationsCollection();
  let model = editor.getModel(), file;
  model.setEOL(monaco.editor.EndOfLineSequence.LF);
  const shade = () => shading.set(regionsOf(model.getValue()).map(([first, last]) => ({
    range: new monaco.Range(first, 1, last, 1),
    options: { isWholeLine: true, className: "region", linesDecorationsClassName: "region-edge" },
  })));
  const mark = faults => monaco.editor.setModelMarkers(model, "grader", faults.filter(({ line }) => line <= model.getLineCount()).map(({ line, message }) => ({
    message, severity: monaco.MarkerSeverity.Error, startLineNumber: line, endLineNumber: line,
    startColumn: model.getLineFirstNonWhitespaceColumn(line), endColumn: model.getLineMaxColumn(line),
  })));
  const goTo = (line, focus = true) => {
    line = Math.min(line, model.getLineCount());
    editor.layout();
    editor.revealLineInCenterIfOutsideViewport(line, monaco.editor.ScrollType.Immediate);
    if (!focus) return;
    editor.setPosition({ lineNumber: line, column: model.getLineMaxColumn(line) });
    editor.focus();
  };
  editor.onDidChangeModelContent(() => { shade(); mark([]); on.change(); });
  editor.addCommand(monaco.KeyMod.CtrlCmd | monaco.KeyCode.Enter, on.evaluate);
  editor.addCommand(monaco.KeyCode.Escape, on.leave, "!suggestWidgetVisible && !findWidgetVisible && !editorHasSelection");
  addEventListener("theme", () => monaco.editor.setTheme(theme()));
  shade();
  goTo((regionsOf(state.code)[0]?.[0] ?? 0) + 1);
  const replace = text => {
    const view = editor.saveViewState();
    editor.pushUndoStop();
    editor.executeEdits("", [{ range: model.getFullModelRange(), text }]);
    editor.pushUndoStop();
    editor.restoreViewState(view);
  };
  const turnTo = (path, text) => {
    const isNew = !opened.has(path);
    if (isNew) opened.set(path, { model: monaco.editor.createModel(text, "python") });
    if (file) file.view = editor.saveViewState();
    file = opened.get(path);
    shading.clear();
    editor.setModel(model = file.model);
    model.setEOL(monaco.editor.EndOfLineSequence.LF);
    shade();
    if (!isNew) return editor.restoreViewState(file.view);
    const line = Math.min((regionsOf(text)[0]?.[0] ?? 0) + 1, model.getLineCount());
    editor.setPosition({ lineNumber: line, column: model.getLineMaxColumn(line) });
    goTo(line, false);
  };
  return {
    mark, goTo, replace,
    focus: () => editor.focus(),
    text: () => model.getValue(),
    open(path, text) {
      if (!file || file !== opened.get(path)) turnTo(path, text);
      if (model.getValue() !== text) replace(text);
    },
  };
}

function plain(area, on) {
  const scrolled = new Map();
  let shown;
  area.readOnly = false;
  area.scrollTop = ((regionsOf(area.value)[0]?.[0] ?? 0) - 8) * parseFloat(getComputedStyle(area).lineHeight);
  area.addEventListener("input", on.change);
  area.addEventListener("keydown", event => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.key === "Escape") on.leave();
    const line = area.value.slice(0, area.selectionStart).split("\n").pop();
    const typed = { Tab: "    ", Enter: "\n" + /^\s*/.exec(line)[0] + (line.trimEnd().endsWith(":") ? "    " : "") }[event.key];
    if (typed && document.execCommand("insertText", false, typed)) event.preventDefault();
  });
  return {
    text: () => area.value,
    replace(text) { area.value = text; on.change(); },
    open(path, text) {
      scrolled.set(shown, area.scrollTop);
      if (area.value !== text) area.value = text;
      if (shown && shown !== path) area.scrollTop = scrolled.get(path) ?? 0;
      shown = path;
    },
    mark() {},
    focus() {},  // It would bring up the keyboard, over the task.
    goTo(line, focus = true) {
      if (!focus) return;
      const lines = area.value.split("\n"), end = lines.slice(0, line).join("\n").length;
      area.focus();
      area.setSelectionRange(end - (lines[line - 1] ?? "").trimStart().length, end);
    },
  };
}
