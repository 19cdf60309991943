for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const numeric = heading.classList.contains("number");
    const key = (cell) => (numeric ? Number(cell.dataset.value ?? -Infinity) : cell.textContent);
    const rows = [...body.rows].map((row) => [key(row.cells[heading.cellIndex]), row]);
    rows.sort(([a], [b]) => sign * ((a > b) - (a < b)));
    body.replaceChildren();
    for (const [, row] of rows) body.append(row);
  });
}

document.querySelectorAll("#legend input").forEach((box, index) => {
  box.addEventListener("change", () => {
    for (const group of document.querySelectorAll(`g[data-series="${index}"]`)) {
      group.style.display = box.checked ? "" : "none";
    }
  });
});
