const body = document.querySelector("#students tbody");
const search = document.querySelector("#search");
const more = document.querySelector("#more");
const found = document.querySelector("#found");
const headers = [...document.querySelector("#students thead tr").cells];
const groups = () => [...document.querySelectorAll("details[id]")];
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
// Accents and apostrophes are left out, since each keyboard types them in its own way.
const plain = text => text.replace(/['’‘ʼ´`＇]/g, "").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = text => text.match(/[\p{L}\p{N}_]+/gu) ?? [];
const SHORTEST_PREFIX = 4;

// Scores are not searched, and no word runs from one cell into the next.
const read = row => ({
  row,
  id: plain(row.cells[0].textContent),
  name: plain(row.cells[1].textContent),
  remarks: plain(row.lastElementChild.textContent),
});
let rows = [...body.rows].map(read);

// Any part of an id or a name is found. A remark is found only by its words, so that "2" does not
// find "level2", nor "Lin" "line". Chinese has no spaces between words.
function hasWord({ id, name, remarks }, typed) {
  if (id.includes(typed) || name.includes(typed)) return true;
  if (!/\p{L}/u.test(typed) || !remarks.includes(typed)) return false;
  if (/\p{Script=Han}/u.test(typed)) return true;
  const words = wordsOf(remarks);
  const mayBeUnfinished = part => part.length >= SHORTEST_PREFIX && !/\d$/.test(part);
  return wordsOf(typed).every(part => words.some(word => mayBeUnfinished(part) ? word.startsWith(part) : word === part));
}

// Kept in the browser's history, so that Back finds the page as it was left.
const view = { search: "", column: null, sign: 1, all: false, open: null, ...history.state };

function remember() {
  view.open = groups().filter(group => group.open).map(group => group.id);
  history.replaceState({ ...view, scroll: scrollY }, "");
}

// A cell with no number sorts below 0.
const scoreIn = cell => isNaN(cell.textContent) ? -1 : Number(cell.textContent);

function sort() {
  headers.forEach(header => header.removeAttribute("aria-sort"));
  if (view.column === null) return;
  headers[view.column].ariaSort = view.sign > 0 ? "ascending" : "descending";
  const numeric = headers[view.column].classList.contains("number");
  for (const entry of rows) {
    const cell = entry.row.cells[view.column];
    entry.key = numeric ? scoreIn(cell) : cell.textContent;
  }
  rows.sort((a, b) => view.sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
}

function show(all = view.all) {
  const typed = plain(view.search).trim();
  const matches = rows.filter(entry => typed.split(/\s+/).every(word => hasWord(entry, word)));
  if (typed && view.column === null) matches.sort((a, b) => (b.id === typed) - (a.id === typed));
  // Laying out thousands of rows on each key press is what would be slow.
  const shown = (all ? matches : matches.slice(0, 300)).map(({ row }) => row);
  if (window.livePage) livePage.arrange(body, shown);
  else body.replaceChildren(...shown);
  body.hidden = false;
  more.hidden = shown.length === matches.length;
  const count = typed && found?.dataset.text.replace("#", matches.length);
  if (found && found.textContent !== count) found.textContent = count;
  document.querySelector("#overview").hidden = Boolean(typed);
}

function change(changes) {
  Object.assign(view, changes);
  if ("column" in changes) sort();
  show();
  remember();
}

headers.forEach((header, column) => header.matches("th") && header.addEventListener("click", () => {
  change({ column, sign: view.column === column ? -view.sign : 1 });
}));
search.addEventListener("input", () => change({ search: search.value }));
more.addEventListener("click", () => change({ all: true }));
addEventListener("click", event => event.target.closest("a") && remember());
addEventListener("beforeprint", () => show(true));
addEventListener("afterprint", () => show());

// The served page brings a newer copy of itself.
addEventListener("newer", ({ detail: fresh }) => {
  const known = new Map(rows.map(({ row }) => [row.id, row]));
  rows = [...fresh.querySelector("#students tbody").rows].map(row => {
    const old = row.id && known.get(row.id);
    return read(old ? livePage.update(old, row) : row);
  });
  sort();
  show();
});

search.value = view.search;
if (view.open) groups().forEach(group => { group.open = view.open.includes(group.id); });
sort();
show();
if (view.scroll) scrollTo(0, view.scroll);
