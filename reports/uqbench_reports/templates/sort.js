// A click on a heading sorts by that column, and another reverses it. Undefined values stay last.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const order = (...rows) => {
      const cells = rows.map((row) => row.cells[heading.cellIndex]);
      if (!("value" in cells[0].dataset)) {
        return sign * cells[0].textContent.localeCompare(cells[1].textContent, "en", { numeric: true });
      }
      const [a, b] = cells.map((cell) => Number(cell.dataset.value.replace("inf", "Infinity")));
      return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
    };
    body.append(...[...body.rows].sort(order));
  });
}
