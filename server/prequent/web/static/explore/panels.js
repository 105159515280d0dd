// The six plots, each in a card with its choice of columns.
import { chip, dropdown } from "../components/controls.js";
import { card } from "../components/parts.js";
import { h, replace } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { createBoxPlot } from "./box_plot.js";
import { createHistogram } from "./histogram.js";
import { createParallel } from "./parallel.js";
import { ROW_NUMBER, titleOf } from "./rows.js";
import { createScatter } from "./scatter.js";
import { createFluctuation, createMosaic } from "./tiles.js";

const MOST_AXES = 24;
const MOST_COMPONENT_COLUMNS = 250;

export const choicesOf = (columns) => [...columns.map(({ name }) => name), ROW_NUMBER].map((name) => [name, titleOf(name)]);

/**
 * Gives `element`, `names()`, the columns that it needs, and `draw(columns by name)`.
 * `chosen` is from `defaultColumns`, and `onChoose` hears when the user changes it.
 */
export function createPanels({ columns, chosen, onChoose, ...context }) {
  const choices = choicesOf(columns);
  const many = columns.slice(0, MOST_COMPONENT_COLUMNS).map(({ name }) => name);
  let usesMany = false;

  function panel(title, plot, names, tools, ...above) {
    const caption = h("p", { class: "muted small" });
    const element = card({ title, tools }, h("div", { class: "stack tight" }, above, plot.element, caption));
    return { element, names, draw: (loaded) => (caption.textContent = plot.draw(names().map((name) => loaded.get(name)))) };
  }

  function pickers(names, labels, choicesByPlace = [choices, choices]) {
    const picker = (label, place) => dropdown(label, choicesByPlace[place], names[place], (name) => ((names[place] = name), onChoose()));
    return labels.map((label, place) => [place > 0 && h("span", { class: "muted" }, "by"), picker(label, place)]);
  }

  const [axes, adding] = [h("div", { class: "row" }), h("div")];
  function showAxes() {
    const change = (several) => ((chosen.several = several), showAxes(), onChoose());
    const unused = choices.filter(([name]) => !chosen.several.includes(name));
    const chips = chosen.several.map((name) => chip(titleOf(name), () => change(chosen.several.filter((other) => other !== name))));
    chips[0].disabled = chips.length === 1;
    const adder = unused.length > 0 && chips.length < MOST_AXES
      && dropdown("Add a column", [[null, "Add a column…"], ...unused], null, (name) => change([...chosen.several, name]));
    replace(axes, chips);
    replace(adding, adder);
  }
  showAxes();

  const numbers = choicesOf(columns.filter(({ kind }) => kind === "number"));
  const scope = [[false, "The parallel axes"], [true, `${many.length < columns.length ? "The first" : "All"} ${count(many.length)} columns`]];
  const panels = [
    panel("Histogram", createHistogram(context), () => chosen.histogram, pickers(chosen.histogram, ["Column"])),
    panel("Box plot", createBoxPlot(context), () => chosen.box, pickers(chosen.box, ["Numbers", "Groups"], [numbers, choices])),
    panel("Mosaic", createMosaic(context), () => chosen.mosaic, pickers(chosen.mosaic, ["Across", "Down"])),
    panel("Fluctuation", createFluctuation(context), () => chosen.fluctuation, pickers(chosen.fluctuation, ["Across", "Down"])),
    panel("Parallel coordinates", createParallel(context), () => chosen.several, adding, axes),
    panel("Principal components", createScatter(context), () => (usesMany ? many : chosen.several),
      dropdown("Columns", scope, usesMany, (value) => ((usesMany = value), onChoose()))),
  ];

  return {
    element: h("div", { class: "plots" }, panels.map((plot) => plot.element)),
    names: () => panels.flatMap((plot) => plot.names()),
    draw: (loaded) => panels.forEach((plot) => plot.draw(loaded)),
  };
}
