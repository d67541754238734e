const body = document.querySelector("#students tbody");
const search = document.querySelector("#search");
const more = document.querySelector("#more");
const headers = [...document.querySelectorAll("#students th")];
const groups = () => [...document.querySelectorAll("details")];
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
// Scores are not searched, and no word runs from one cell into the next.
const read = table => [...table.rows].map(row => ({
  row,
  text: plain([...row.cells].filter(cell => !cell.dataset.score).map(cell => cell.textContent).join("\n")),
}));
let rows = read(body);
// Kept in the browser's history, so that Back finds the page as it was left.
const view = { search: "", column: null, sign: 1, all: false, open: null, ...history.state };

function remember() {
  view.open = groups().filter(group => group.open).map(group => group.id);
  history.replaceState({ ...view, scroll: scrollY }, "");
}

function sort() {
  headers.forEach(header => header.removeAttribute("aria-sort"));
  if (view.column === null) return;
  headers[view.column].ariaSort = view.sign > 0 ? "ascending" : "descending";
  const numeric = headers[view.column].classList.contains("number");
  for (const entry of rows) {
    const cell = entry.row.cells[view.column];
    entry.key = numeric ? Number(cell.dataset.score) : cell.textContent;
  }
  rows.sort((a, b) => view.sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
}

function show(all = view.all) {
  const words = plain(view.search).split(/\s+/);
  const found = rows.filter(({ text }) => words.every(word => text.includes(word)));
  // Laying out thousands of rows on each key press is what would be slow.
  const shown = all ? found : found.slice(0, 300);
  body.replaceChildren(...shown.map(({ row }) => row));
  body.hidden = false;
  more.hidden = shown.length === found.length;
  document.querySelector("#overview").hidden = Boolean(view.search.trim());
}

function change(changes) {
  Object.assign(view, changes);
  if ("column" in changes) sort();
  show();
  remember();
}

headers.forEach((header, column) => header.addEventListener("click", () => {
  change({ column, sign: view.column === column ? -view.sign : 1 });
}));
search.addEventListener("input", () => change({ search: search.value }));
more.addEventListener("click", () => change({ all: true }));
addEventListener("click", event => event.target.closest("a") && remember());
addEventListener("beforeprint", () => show(true));
addEventListener("afterprint", () => show());

function restore() {
  if (view.open) groups().forEach(group => { group.open = view.open.includes(group.id); });
  sort();
  show();
}

// The served page brings a newer copy of itself.
addEventListener("newer", ({ detail: fresh }) => {
  remember();
  document.querySelector("#overview").replaceWith(fresh.querySelector("#overview"));
  rows = read(fresh.querySelector("#students tbody"));
  restore();
});

search.value = view.search;
restore();
if (view.scroll) scrollTo(0, view.scroll);
