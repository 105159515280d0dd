// What is chosen until the user chooses.
import { ROW_NUMBER } from "./rows.js";

const [USUAL_COLUMNS, MOST_COLUMNS] = [6, 10];

/** The alert's node, parents and effects, or else the target or the best-connected node. Neighbours follow. */
function related(model, names, alert) {
  const known = new Set(names);
  const columnOf = (node) => (known.has(node) ? node : node.replace(/\[t-1\]$/, ""));
  const edges = model.graph.edges.map(({ parent, child }) => [columnOf(parent), child])
    .filter(([parent, child]) => known.has(parent) && parent !== child);
  const parents = (node) => edges.filter(([, child]) => child === node).map(([parent]) => parent);
  const children = (node) => edges.filter(([parent]) => parent === node).map(([, child]) => child);
  const degrees = Map.groupBy(edges.flat(), (name) => name);
  const [hub] = names.toSorted((a, b) => (degrees.get(b)?.length ?? 0) - (degrees.get(a)?.length ?? 0));
  const focus = [alert?.node, model.options.target, hub].find((name) => known.has(name));
  const named = [...(alert?.where ?? []).map(({ column }) => column), ...(alert?.effects ?? [])];
  const chosen = new Set([focus, ...parents(focus), ...named.filter((name) => known.has(name))]);
  const add = (more) => more.forEach((name) => chosen.size < USUAL_COLUMNS && chosen.add(name));
  for (const name of chosen) add([...parents(name), ...children(name)]);
  add(names);
  return [...chosen].slice(0, MOST_COLUMNS);
}

/** A number with one value in most rows has a bin for that value, and would make flat boxes. */
const isSpread = ({ kind, states }) => kind === "number" && states.every((state) => Number.isNaN(Number(state)));

/** As in choices.js. `columns` are ReadRows's. */
export function defaultChoices(model, columns, alert) {
  const axes = related(model, columns.map(({ name }) => name), alert);
  const when = model.options.time || ROW_NUMBER;
  const [focus, second = when, third = when] = axes;
  const candidates = [...axes.map((name) => columns.find((column) => column.name === name)), ...columns];
  const isNumber = ({ kind }) => kind === "number";
  const measure = (isNumber(candidates[0]) ? candidates[0] : candidates.find(isSpread) ?? candidates.find(isNumber))?.name ?? ROW_NUMBER;
  const by = measure !== focus ? focus : candidates.slice(0, axes.length).find((column) => !isNumber(column))?.name ?? second;
  return {
    rows: alert ? "alert" : "all", most: 5000, where: focus, select: null, components: "axes",
    histogram: [focus], box: [measure, by], mosaic: [second, focus], fluctuation: [model.options.time || third, focus], axes,
  };
}
