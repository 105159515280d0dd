// Which columns and rows to begin with.
import { ROW_NUMBER } from "./rows.js";

const [USUAL_COLUMNS, MOST_COLUMNS] = [6, 10];
const LEAST_CONTEXT = 500;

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

/** For each plot, the names of its columns. `columns` are ReadRows's. */
export function defaultColumns(model, columns, alert) {
  const several = related(model, columns.map(({ name }) => name), alert);
  const [focus, second = ROW_NUMBER, third = ROW_NUMBER] = several;
  const numbers = columns.filter(({ kind }) => kind === "number").map(({ name }) => name);
  const measure = several.find((name) => numbers.includes(name)) ?? numbers[0] ?? ROW_NUMBER;
  const by = measure !== focus ? focus : several.find((name) => !numbers.includes(name)) ?? second;
  return { histogram: [focus], box: [measure, by], mosaic: [second, focus], fluctuation: [third, focus], several };
}

/** The rows from the change until the alert ended, or to the latest while it is open. */
export function rowsOfAlert(alert, rows) {
  return { firstRow: Number(alert.changedAt), endRow: alert.state === "open" ? rows : Number(alert.revisedAt) + 1 };
}

/** Those conditions of the alert's slice that the columns' states can express, each with its `codes`. */
export function conditionsOf(alert, columns) {
  return (alert?.where ?? []).flatMap((condition) => {
    const states = columns.find(({ name }) => name === condition.column)?.states ?? [];
    const isKnown = states.length > 0 && condition.values.every((value) => !value || states.includes(value));
    return isKnown ? [{ ...condition, codes: new Set(condition.values.map((value) => states.indexOf(value))) }] : [];
  });
}

/** With twice as many earlier rows, to compare them with. */
export function rowsAround({ firstRow, endRow }) {
  return { firstRow: Math.max(firstRow - Math.max(2 * (endRow - firstRow), LEAST_CONTEXT), 0), endRow };
}
