const body = document.querySelector("#students tbody");
const search = document.querySelector("#search");
const more = document.querySelector("#more");
const rows = [...body.rows].map(row => ({ row, text: row.textContent.toLowerCase() }));
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
// Laying out thousands of rows on each key press is what would be slow.
let limit = 300;

function show() {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = rows.filter(({ text }) => words.every(word => text.includes(word)));
  body.replaceChildren(...found.slice(0, limit).map(({ row }) => row));
  body.hidden = false;
  more.hidden = found.length <= limit;
}

document.querySelectorAll("#students th").forEach((header, column, headers) => {
  header.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    headers.forEach(other => other.removeAttribute("aria-sort"));
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = header.classList.contains("number");
    for (const entry of rows) {
      const cell = entry.row.cells[column];
      entry.key = numeric ? Number(cell.dataset.score) : cell.textContent;
    }
    rows.sort((a, b) => sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
    show();
  });
});
search.addEventListener("input", show);
more.addEventListener("click", () => { limit = Infinity; show(); });
show();
