// A click on a table's heading sorts by that column, and another turns the order round.

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) {
    other.removeAttribute("aria-sort");
  }
  heading.setAttribute("aria-sort", sign === 1 ? "ascending" : "descending");

  function compare(firstRow, secondRow) {
    const first = firstRow.cells[heading.cellIndex];
    const second = secondRow.cells[heading.cellIndex];
    if (!heading.classList.contains("number")) {
      return sign * collator.compare(first.textContent.trim(), second.textContent.trim());
    }
    // Blanks go last in either order.
    const blanks = ("number" in second.dataset) - ("number" in first.dataset);
    return blanks || sign * (first.dataset.number - second.dataset.number) || 0;
  }

  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(compare));
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
