// "Select where": the keyboard's way to any state of any column, with a search among many.
import { dropdown } from "../components/controls.js";
import { h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { choicesOf } from "./panels.js";
import { BLANK, levelsOf } from "./scales.js";

const FEW_STATES = 15;

/** Gives `element`, and `show(name, column)`, where the column is missing until it has been read. */
export function createFinder({ columns, selection, onChoose }) {
  const [columnPicker, statePicker] = [h("span"), h("span")];
  const search = h("input", {
    type: "search", "aria-label": "Search the states", hidden: true, oninput: showStates,
    onkeydown: (event) => event.key === "Enter" && select(matching()[0]?.[0] ?? -1),
  });
  let [name, levels] = [null, []];

  const select = (level) => selection.choose(...(level < 0 ? [] : [[name, levels[level].values]]));

  /** An exact match comes first, so that Enter takes it. */
  function matching() {
    const wanted = search.value.trim().toLowerCase();
    const found = levels.map(({ text }, level) => [level, text]).filter(([, text]) => text.toLowerCase().includes(wanted));
    return found.sort(([, a], [, b]) => (b.toLowerCase() === wanted) - (a.toLowerCase() === wanted));
  }

  function showStates() {
    const found = matching();
    const current = levels.findIndex(({ values }) => JSON.stringify([[[name, values]]]) === JSON.stringify(selection.clauses));
    const prompt = search.value ? `${count(found.length)} found…` : "State…";
    redraw(statePicker, [found, current, prompt], () => dropdown("Select by state", [[-1, prompt], ...found], current, select));
  }

  function show(chosenName, column) {
    if (chosenName !== name) [name, search.value] = [chosenName, ""];
    const { labels = [], values } = column ? levelsOf(column, Infinity) : {};
    const isSpans = column && (column.isTime || !column.name);
    levels = labels.map((label, level) => ({ values: values[level], text: isSpans ? label : values[level][0] || BLANK }));
    Object.assign(search, { hidden: levels.length <= FEW_STATES, placeholder: `Search ${count(levels.length)} states` });
    redraw(columnPicker, name, () => dropdown("Select by column", choicesOf(columns), name, (where) => onChoose({ where })));
    showStates();
  }

  return { element: h("div", { class: "row" }, columnPicker, search, statePicker), show };
}
