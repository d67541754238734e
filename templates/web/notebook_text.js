// A notebook's text form, with the rules of grader/submission/notebook_as_text.py.
const HEADING = "# %% [notebook]";
const CELL_START = /^# %%(?: \[(markdown|raw)\])?[ \t]*$/;

export function isNotebook(text) {
  return text.startsWith(HEADING);
}

// Returns the lines above the first cell, and the cells. Each has its `kind`, its `text`, and the
// very `lines` that it came from. So a cell that is not edited is written back exactly.
export function splitCells(text) {
  const head = [];
  const cells = [];
  for (const line of text.split("\n")) {
    const start = CELL_START.exec(line);
    if (start) cells.push({ kind: start[1] ?? "code", lines: [] });
    (cells.at(-1)?.lines ?? head).push(line);
  }
  // Code above the first cell is a cell too. The heading is then its first line.
  if (head.slice(1).join("").trim()) cells.unshift({ kind: "code", lines: head.splice(0), hasHeading: true });

  for (const cell of cells) {
    const content = cell.lines.slice(1).map(line => cell.kind === "code" ? line : line.replace(/^# ?/, ""));
    cell.text = content.join("\n").replace(/\n$/, "");
  }
  return { head, cells };
}

// Returns the lines for a cell that has this text.
export function cellLines({ kind, text, hasHeading }) {
  const asComment = line => !line || line.startsWith("%%") ? `#${line}` : `# ${line}`;
  if (kind !== "code") return [`# %% [${kind}]`, ...text.split("\n").map(asComment), ""];
  return [hasHeading ? HEADING : "# %%", ...text.split("\n"), ""];
}

export function joinCells(head, cells) {
  const lines = [...head, ...cells.flatMap(cell => cell.lines)];
  return (lines[0]?.startsWith(HEADING) ? lines : [HEADING, ...lines]).join("\n");
}

// Returns the cell that has a line of the text form, and the line's number in that cell.
export function placeOf(head, cells, line) {
  let linesAbove = head.length;
  for (const cell of cells) {
    if (line <= linesAbove + cell.lines.length) return { cell, line: Math.max(1, line - linesAbove - 1) };
    linesAbove += cell.lines.length;
  }
  return { cell: cells.at(-1), line: 1 };
}
