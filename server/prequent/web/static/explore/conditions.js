// What selects rows, in a form that an address can hold. A row is selected if it meets all the
// conditions of any clause. A condition is [column, values], where a value is a state, the name of
// an interval of numbers, or "" for a blank. So it means the same after the model's bins change.
// A region of the principal components is [[column, ...], [interval across, interval up]].
import { intervalOf, isWithin } from "../lib/bins.js";
import { count } from "../lib/format.js";
import { clockText } from "./clock.js";
import { projectionOf } from "./projection.js";
import { ROW_NUMBER } from "./rows.js";
import { BLANK } from "./scales.js";

const MOST_NAMED = 6;

const isTexts = (list) => Array.isArray(list) && list.every((text) => typeof text === "string");
export const columnsIn = (clauses) => clauses.flat().flatMap(([subject]) => subject);

/** Whether something from an address is clauses on these columns. */
export function areClauses(clauses, known) {
  function isCondition(condition) {
    const [subject, values] = Array.isArray(condition) ? condition : [];
    const isRegion = isTexts(subject) && subject.length > 0 && values?.length === 2;
    return isTexts(values) && (isRegion ? subject : [subject]).every((name) => known.has(name));
  }
  return Array.isArray(clauses) && clauses.every((clause) => Array.isArray(clause) && clause.length > 0 && clause.every(isCondition));
}

function testOfColumn({ numbers, states, codes, textOf }, values) {
  const wanted = new Set(values);
  if (numbers) {
    const intervals = values.map(intervalOf);
    return (row) => (Number.isNaN(numbers[row]) ? wanted.has("") : intervals.some((interval) => isWithin(numbers[row], interval)));
  }
  // An alert may name a value that is too rare to have a state.
  return (row) => wanted.has(states[codes[row]]) || wanted.has(textOf(row).trim()) || (codes[row] < 0 && states.length > 0 && wanted.has(""));
}

function testOf([subject, values], columns) {
  if (!Array.isArray(subject)) return testOfColumn(columns.get(subject), values);
  const [{ x, y }, [across, up]] = [projectionOf(subject.map((name) => columns.get(name))), values.map(intervalOf)];
  return (row) => isWithin(x[row], across) && isWithin(y[row], up);
}

/** `columns` are the table's, by name. */
export function matcherOf(clauses, columns) {
  const tests = clauses.map((clause) => clause.map((condition) => testOf(condition, columns)));
  return (row) => tests.some((clause) => clause.every((test) => test(row)));
}

function rowSpan({ low, high, hasLow, hasHigh }) {
  const [first, last] = [hasLow ? Math.ceil(low) : Math.floor(low) + 1, hasHigh ? Math.floor(high) : Math.ceil(high) - 1];
  if (first === last) return `row ${count(first)}`;
  return `rows ${count(Math.max(first, 0))} ${Number.isFinite(last) ? `to ${count(last)}` : "on"}`;
}

function timeSpan({ low, high, hasHigh }) {
  const ends = [low > -Infinity && `from ${clockText(low)}`, high < Infinity && `${hasHigh ? "up to" : "before"} ${clockText(high)}`];
  return ends.filter(Boolean).join(" and ") || "any time";
}

/** "city is Oslo or Bern", or "size in [0, 10)". */
export function describeValues({ name, numbers, isTime }, values) {
  if (name === ROW_NUMBER) return values.map((value) => rowSpan(intervalOf(value))).join(" or ");
  if (values.length > MOST_NAMED) return `${name} is one of ${count(values.length)} values`;
  const words = values.map((value) => (value === "" ? BLANK : isTime ? timeSpan(intervalOf(value)) : value));
  return `${name} ${numbers && /^[[(][-\d]/.test(words[0]) ? "in" : "is"} ${words.join(" or ") || "nothing"}`;
}

export function describeClauses(clauses, columns) {
  const describe = ([subject, values]) => (Array.isArray(subject) ? "a region of the components" : describeValues(columns.get(subject), values));
  const joint = (clause, i) => (!i ? "" : i === 1 && clause[0][0] === ROW_NUMBER ? " where " : " and ");
  return clauses.map((clause) => clause.map((condition, i) => joint(clause, i) + describe(condition)).join("")).join(", or ");
}
