// The six plots, each in a card with its choice of columns.
import { chip, dropdown } from "../components/controls.js";
import { card } from "../components/parts.js";
import { h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { createBoxPlot } from "./box_plot.js";
import { MOST_AXES } from "./choices.js";
import { createHistogram } from "./histogram.js";
import { createParallel } from "./parallel.js";
import { ROW_NUMBER, titleOf } from "./rows.js";
import { createScatter } from "./scatter.js";
import { createFluctuation, createMosaic } from "./tiles.js";

const MOST_COMPONENT_COLUMNS = 250;

export const choicesOf = (columns) => [...columns.map(({ name }) => name), ROW_NUMBER].map((name) => [name, titleOf(name)]);

/**
 * Gives `element`, `names(chosen)`, the columns that it needs, and `draw(chosen, columns by name, waiting)`.
 * `chosen` is from choices.js, and `onChoose` takes the parts of it that the user changes.
 */
export function createPanels({ columns, onChoose, ...context }) {
  const choices = choicesOf(columns);
  const nodes = columns.filter(({ kind }) => kind !== "time");
  const many = nodes.slice(0, MOST_COMPONENT_COLUMNS).map(({ name }) => name);

  function panel(title, plot, names, controls, className) {
    const [tools, caption] = [h("div", { class: "row" }), h("p", { class: "muted small" })];
    const element = card({ title, tools, className }, h("div", { class: "stack tight" }, plot.element, caption));
    /** A plot whose columns have not come is hidden, or it would pass for the one that was chosen. */
    function draw(chosen, loaded, waiting) {
      redraw(tools, [names(chosen), chosen.components], () => controls(chosen));
      const isReady = names(chosen).every((name) => loaded?.has(name));
      plot.element.classList.toggle("waiting", !isReady);
      caption.textContent = isReady ? plot.draw(names(chosen).map((name) => loaded.get(name))) : waiting;
    }
    return { element, names, draw };
  }

  function picked(title, plot, key, labels, choicesByPlace = [choices, choices]) {
    const picker = (names, place) => dropdown(labels[place], choicesByPlace[place], names[place], (name) => onChoose({ [key]: names.with(place, name) }));
    const controls = (chosen) => labels.map((_, place) => [place > 0 && h("span", { class: "muted" }, "by"), picker(chosen[key], place)]);
    return panel(title, plot, (chosen) => chosen[key], controls);
  }

  function axisControls({ axes }) {
    const unused = choices.filter(([name]) => !axes.includes(name));
    const chips = axes.map((name) => chip(titleOf(name), () => onChoose({ axes: axes.filter((other) => other !== name) })));
    chips[0].disabled = chips.length === 1;
    const add = (name) => onChoose({ axes: [...axes, name] });
    return [chips, unused.length > 0 && chips.length < MOST_AXES && dropdown("Add a column", [[null, "Add a column…"], ...unused], null, add)];
  }

  const numbers = choicesOf(columns.filter(({ kind }) => kind === "number"));
  const scope = [["axes", "The parallel axes"], ["all", `${many.length < nodes.length ? "The first" : "All"} ${count(many.length)} columns`]];
  const panels = [
    picked("Histogram", createHistogram(context), "histogram", ["Column"]),
    picked("Box plot", createBoxPlot(context), "box", ["Numbers", "Groups"], [numbers, choices]),
    picked("Mosaic", createMosaic(context), "mosaic", ["Across", "Down"]),
    picked("Fluctuation", createFluctuation(context), "fluctuation", ["Across", "Down"]),
    panel("Parallel coordinates", createParallel(context), ({ axes }) => axes, axisControls, "whole-row"),
    panel("Principal components", createScatter(context), ({ axes, components }) => (components === "all" ? many : axes),
      ({ components }) => dropdown("Columns", scope, components, (value) => onChoose({ components: value })), "whole-row"),
  ];

  return {
    element: h("div", { class: "plots" }, panels.map((plot) => plot.element)),
    names: (chosen) => panels.flatMap((plot) => plot.names(chosen)),
    draw: (...given) => panels.forEach((plot) => plot.draw(...given)),
  };
}
