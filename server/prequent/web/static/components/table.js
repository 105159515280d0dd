// A table that sorts, filters and pages, and rewrites only the cells that changed.
import { arrange, h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { empty } from "./parts.js";

const collator = new Intl.Collator("en", { numeric: true });

/** Buttons to the pages before and after, around a few words on where this one is. */
export function createPager(what, onTurn) {
  const button = (text, label, step) => h("button", { "aria-label": `${label} ${what}`, onclick: () => onTurn(step) }, text);
  const [back, place, forth] = [button("‹", "Previous", -1), h("span", { class: "muted small" }), button("›", "Next", 1)];
  const search = h("input", { type: "search", placeholder: `Search ${what}`, "aria-label": `Search ${what}`, hidden: true, oninput: () => onTurn(0) });
  const element = h("div", { class: "row pager", hidden: true }, search, place, back, forth);

  /**
   * Returns the slice of `all` on the page, which is moved back if it lies past the end. Pairs of
   * [key, text] that fill over two pages can be searched.
   */
  function show(all, page, size) {
    search.hidden = all.length <= 2 * size || typeof all[0]?.[1] !== "string";
    const items = search.hidden ? all : all.filter(([, text]) => text.toLowerCase().includes(search.value.trim().toLowerCase()));
    const last = Math.max(Math.ceil(items.length / size) - 1, 0);
    page = Math.min(page, last);
    const shown = items.slice(page * size, (page + 1) * size);
    place.textContent = !items.length ? `No ${what} match` : `${count(page * size + 1)}–${count(page * size + shown.length)} of ${count(items.length)} ${what}`;
    [element.hidden, back.disabled, forth.disabled] = [last === 0 && search.hidden, page === 0, page === last];
    return [shown, page];
  }

  return { element, show };
}

/**
 * A column is { title, value(row) }, and optionally `show(value, row)`, `data(row)` (all that
 * `show` depends on), `isNumber`, `hint` and `className`. `key(row)` is what the filter searches.
 * `sortBy` is a column's position. Numbers sort largest first, and null last.
 */
export function createTable({ what, columns, key, sortBy = null, pageSize = 15 }) {
  let [rows, page, isReversed] = [[], 0, false];
  let lines = new Map();
  const filter = h("input", {
    type: "search", placeholder: `Filter ${what}`, "aria-label": `Filter ${what}`, hidden: true,
    oninput: () => turnTo(0),
  });
  const pager = createPager(what, (step) => turnTo(page + step));
  const [head, body, nothing] = [h("tr"), h("tbody"), empty("Nothing matches.")];
  const box = h("div", { class: "scroll" }, h("table", { "aria-label": what }, h("thead", null, head), body), nothing);
  const element = h("div", { class: "stack tight data-table" }, box, pager.element);
  let neededWidth = 0;
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(box);
  const classOf = (column) => `${column.isNumber ? "number" : ""} ${column.className ?? ""}`;

  /** A table that would be cut off wraps each row instead, and labels its cells. */
  function fit() {
    if (!box.classList.contains("wrapped")) neededWidth = box.scrollWidth;
    box.classList.toggle("wrapped", neededWidth > box.clientWidth);
  }

  function turnTo(wanted) {
    page = wanted;
    draw();
  }

  function heading(column, index) {
    const sort = () => {
      [isReversed, sortBy] = [sortBy === index && !isReversed, index];
      turnTo(0);
    };
    const order = sortBy === index && (Boolean(column.isNumber) === isReversed ? "ascending" : "descending");
    return h("th", { scope: "col", class: classOf(column), "aria-sort": order, title: column.hint },
      h("button", { "data-key": index, onclick: sort }, column.title));
  }

  function sorted(found) {
    if (!columns[sortBy]) return found;
    const { value, isNumber } = columns[sortBy];
    const compare = isNumber ? (a, b) => b - a : collator.compare;
    return found.map((row) => [value(row), row])
      .sort(([a], [b]) => (a === null) - (b === null) || (isReversed ? compare(b, a) : compare(a, b)))
      .map(([, row]) => row);
  }

  function line(row) {
    const tableRow = lines.get(key(row)) ?? h("tr", null, columns.map((column) => h("td", { class: classOf(column), "data-title": column.title })));
    columns.forEach(({ value, show = (same) => same, data = value }, index) =>
      redraw(tableRow.children[index], data(row), () => show(value(row), row)));
    return [key(row), tableRow];
  }

  function draw() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => words.every((word) => key(row).toLowerCase().includes(word)));
    let shown;
    [shown, page] = pager.show(sorted(found), page, pageSize);
    redraw(head, [sortBy, isReversed, columns.map(({ title }) => title)], () => columns.map(heading));
    lines = new Map(shown.map(line));
    arrange(body, [...lines.values()]);
    nothing.hidden = found.length > 0 || !rows.length;
    filter.hidden = rows.length <= pageSize && !filter.value;
    fit();
  }

  function update(newRows, newColumns) {
    if (newColumns) [columns, lines] = [newColumns, new Map()];
    if (newColumns) box.classList.remove("wrapped");
    rows = newRows;
    draw();
  }

  return { element, filter, update };
}
