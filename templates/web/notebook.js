// A notebook as cells: code boxes, typeset text, and text boxes for written answers.
import { post } from "./api.js";
import { element } from "./elements.js";
import { cellLines, joinCells, placeOf, splitCells } from "./notebook_text.js";
import { firstLineToWrite } from "./regions.js";

// A code box is made only when its cell is this near the screen, since a notebook may have hundreds.
const NEAR = "600px";

export function openNotebook(box, codeBox, firstText, state, on) {
  const { words } = state;
  // What the server has typeset, by the cell's text: of the stub, and of all cells.
  const givenCells = new Map(Object.entries(state.textCells));
  const textCells = new Map(givenCells);
  const promptCount = splitCells(state.stub).cells.filter(({ kind, text }) => kind === "markdown" && isPrompt(text)).length;
  const list = box.appendChild(element("div"));
  const addBar = box.appendChild(element("p", { className: "add" }, ...addButtons(() => cells.at(-1))));
  const nearScreen = new IntersectionObserver(entries => {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting) cells.find(cell => cell.element === target)?.codeBox();
    }
  }, { root: box, rootMargin: NEAR });
  let head = [];
  let cells = [];
  let faults = [];

  function button(text, label, onclick) {
    return element("button", { className: "button", textContent: text, title: label, ariaLabel: label, onclick });
  }

  function addButtons(cellAbove) {
    return [
      button(`+ ${words.codeCell}`, words.addCode, () => add("code", cellAbove())),
      button(`+ ${words.textCell}`, words.addText, () => add("markdown", cellAbove())),
    ];
  }

  function edited(cell, text) {
    cell.text = text;
    cell.lines = cellLines(cell);
    faults = [];
    on.change();
  }

  // Gives a cell its element, and its own focus() and dispose().
  function draw(cell) {
    cell.number = element("span");
    const tools = element("div", { className: "cell-tools" }, cell.number);
    cell.element = element("div", { className: `nb-cell nb-${cell.kind}`, tabIndex: -1, role: "group" });
    if (cell.kind === "code") drawCode(cell);
    else drawText(cell, tools);
    tools.append(...addButtons(() => cell), button("✕", words.deleteCell, () => remove(cell)));
    cell.element.append(tools);
    cell.element.addEventListener("keydown", event => {
      if (event.target !== cell.element) return;
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (step) cells[cells.indexOf(cell) + step]?.element.focus();
      else if (event.key === "Enter") cell.focus();
      else if (event.key === "Escape") on.leave();
      else return;
      event.preventDefault();
    });
    return cell.element;
  }

  function drawCode(cell) {
    const body = cell.element.appendChild(element("div", { className: "cell-body" }, element("pre", { textContent: `${cell.text}\n` })));
    let made;
    cell.codeBox = () => {
      if (made) return made;
      body.replaceChildren();
      made = codeBox(body, {
        text: cell.text, label: words.code, grows: true,
        change: () => edited(cell, made.text()),
        leave: () => cell.element.focus(),
        next: () => focusAfter(cell),
      });
      cell.mark();
      return made;
    };
    cell.mark = () => made?.mark(faults.filter(fault => fault.cell === cell));
    cell.focus = () => cell.codeBox().goTo(firstLineToWrite(cell.text), true);
    cell.dispose = () => {
      nearScreen.unobserve(cell.element);
      made?.dispose();
    };
    nearScreen.observe(cell.element);
  }

  function focusAfter(cell) {
    const later = cells.slice(cells.indexOf(cell) + 1);
    later.find(other => other.kind === "code" || other.isAnswer)?.focus();
  }

  function isPrompt(text) {
    const [, isAnswer] = givenCells.get(text.trimEnd()) ?? [];
    return Boolean(isAnswer);
  }

  function isOneLinePrompt(text) {
    return isPrompt(text) && !text.includes("\n");
  }

  // An answer whose cell was deleted counts too.
  function blankAnswerCount() {
    const written = cells.filter(({ kind, text }) => kind === "markdown" && text.trim() && !givenCells.has(text.trimEnd()));
    const stillPrompts = cells.filter(({ kind, text }) => kind === "markdown" && isPrompt(text));
    return Math.max(stillPrompts.length, promptCount - written.length);
  }

  function drawText(cell, tools) {
    const shown = element("div", { className: "typeset", ondblclick: () => cell.focus() });
    const area = element("textarea", { value: cell.text, autocomplete: "off", hidden: true });
    const toggle = tools.appendChild(element("button", { className: "button" }));
    cell.element.append(element("div", { className: "cell-body" }, shown, area));

    function fitHeight() {
      area.style.minHeight = "";
      area.style.minHeight = `${area.scrollHeight + 4}px`;
    }
    cell.show = isEditing => {
      const [html, isAnswer] = textCells.get(cell.text.trimEnd()) ?? [];
      cell.isAnswer ??= isAnswer;
      cell.isEditing = isEditing ?? cell.isEditing ?? cell.isAnswer;
      if (html === undefined) shown.replaceChildren(element("pre", { textContent: cell.text }));
      else shown.innerHTML = html;
      for (const link of shown.querySelectorAll("a[href^=http]")) link.target = "_blank";
      shown.hidden = Boolean(cell.isEditing);
      area.hidden = !cell.isEditing;
      area.setAttribute("aria-label", cell.isAnswer ? words.answer : words.textCell);
      toggle.textContent = cell.isEditing ? words.preview : words.edit;
      cell.element.classList.toggle("answer", Boolean(cell.isAnswer));
      if (cell.isEditing) requestAnimationFrame(fitHeight);
    };
    cell.focus = () => {
      cell.show(true);
      area.focus();
    };
    toggle.onclick = () => {
      if (!cell.isEditing) return cell.focus();
      cell.show(false);
      typeset();
    };
    // The first key replaces a prompt such as "Write your answer here."
    area.addEventListener("focus", () => isOneLinePrompt(area.value) && setTimeout(() => isOneLinePrompt(area.value) && area.select()));
    area.addEventListener("input", () => {
      fitHeight();
      edited(cell, area.value);
    });
    area.addEventListener("keydown", event => {
      if (event.isComposing) return;
      if (event.key === "Escape") cell.element.focus();
      if (event.key !== "Enter" || !event.shiftKey) return;
      event.preventDefault();
      focusAfter(cell);
    });
    cell.show();
  }

  // Asks the server for the text cells that it has not typeset yet.
  async function typeset() {
    const missing = cells.filter(cell => cell.kind === "markdown" && !textCells.has(cell.text.trimEnd()));
    if (!missing.length) return;
    const reply = await post(`levels/${encodeURIComponent(state.level)}/typeset`, { code: joinCells([], missing) });
    for (const [text, typesetCell] of Object.entries(reply.cells ?? {})) textCells.set(text, typesetCell);
    for (const cell of missing) cell.show();
  }

  function renumber() {
    cells.forEach((cell, index) => {
      cell.number.textContent = words.cell.replace("{cell}", index + 1);
      cell.element.ariaLabel = cell.number.textContent;
    });
  }

  function add(kind, cellAbove) {
    const cell = { kind, text: "" };
    cell.lines = cellLines(cell);
    const index = cells.indexOf(cellAbove) + 1;
    list.insertBefore(draw(cell), cells[index]?.element ?? null);
    cells.splice(index, 0, cell);
    renumber();
    cell.focus();
    on.change();
  }

  // It goes the way of any replaced text, so that it can be undone.
  function remove(cell) {
    const index = cells.indexOf(cell);
    on.replace(joinCells(head, cells.filter(other => other !== cell)));
    (cells[index] ?? cells.at(-1))?.element.focus();
  }

  // A cell that has not changed keeps its element.
  function show(text) {
    const old = new Map(cells.map(cell => [cell.lines.join("\n"), []]));
    for (const cell of cells) old.get(cell.lines.join("\n")).push(cell);
    const parsed = splitCells(text);
    head = parsed.head;
    cells = parsed.cells.map(cell => old.get(cell.lines.join("\n"))?.shift() ?? cell);
    for (const cell of [...old.values()].flat()) {
      cell.dispose?.();
      cell.element.remove();
    }
    cells.forEach((cell, index) => {
      const wanted = cell.element ?? draw(cell);
      if (list.children[index] !== wanted) list.insertBefore(wanted, list.children[index] ?? null);
    });
    renumber();
    typeset();
  }

  function mark(found) {
    faults = found.map(fault => ({ ...fault, ...placeOf(head, cells, fault.line) }));
    for (const cell of cells) cell.mark?.();
  }

  show(firstText);
  return {
    mark,
    blankAnswerCount,
    text: () => joinCells(head, cells),
    // The view stays at the top, where the notebook says what to do.
    focus() {},
    replace(text) {
      show(text);
      mark([]);
      on.change();
    },
    goTo(line, focus) {
      const place = placeOf(head, cells, line);
      place.cell?.codeBox?.().goTo(place.line, focus);
    },
    dispose() {
      for (const cell of cells) cell.dispose?.();
      list.remove();
      addBar.remove();
    },
  };
}
