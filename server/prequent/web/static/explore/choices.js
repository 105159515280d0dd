// All that the user has chosen, which the address holds, so that Back undoes a choice and a link keeps them.
import { jsonParam, setParams } from "../lib/router.js";
import { areClauses } from "./conditions.js";
import { ROW_NUMBER } from "./rows.js";

export const SAMPLES = [1000, 5000, 10_000];
export const LATEST = [1000, 10_000, 100_000];
export const MOST_AXES = 24;

/**
 * `defaults` with whatever the address gives in their place. `unusable` names what it gives in
 * vain, such as a column that the model no longer has. `hidden` are columns that can only select.
 */
export function choicesIn(params, defaults, columns, hidden) {
  const known = new Set([ROW_NUMBER, ...columns.map(({ name }) => name)]);
  const isNumber = (name) => name === ROW_NUMBER || columns.some((column) => column.name === name && column.kind === "number");
  const names = (least, most = least) => (list) =>
    Array.isArray(list) && least <= list.length && list.length <= most && list.every((name) => known.has(name));
  const checks = {
    rows: (span) => ["all", defaults.rows, ...LATEST].includes(span),
    most: (rows) => SAMPLES.includes(rows),
    where: (name) => known.has(name),
    select: (clauses) => areClauses(clauses, new Set([...known, ...hidden])),
    histogram: names(1),
    box: (list) => names(2)(list) && isNumber(list[0]),
    mosaic: names(2),
    fluctuation: names(2),
    axes: names(1, MOST_AXES),
    components: (scope) => ["axes", "all"].includes(scope),
  };
  const chosen = { ...defaults, unusable: [] };
  for (const key of Object.keys(checks).filter((each) => params.has(each))) {
    if (checks[key](jsonParam(params, key))) chosen[key] = jsonParam(params, key);
    else chosen.unusable.push(key);
  }
  return chosen;
}

export function choose(changes) {
  setParams(Object.fromEntries(Object.entries(changes).map(([key, value]) => [key, value === null ? null : JSON.stringify(value)])));
}
