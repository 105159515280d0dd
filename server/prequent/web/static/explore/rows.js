// Retained rows from the API, as typed arrays. A column is { name, title, states, codes }, where a
// blank has the code -1. A column of numbers also has `numbers`, where a blank is NaN, and the
// time has `isTime`. Any other has `textOf(row)`, its raw value.
import { stream } from "../lib/api.js";
import { nameOfInterval } from "../lib/bins.js";
import { count, time } from "../lib/format.js";
import { clockEdges, clockLabels } from "./clock.js";
import { rangeOf } from "./scales.js";

/** Stands for the rows' own numbers among the names of columns, none of which is empty. */
export const ROW_NUMBER = "";
export const titleOf = (name) => name || "Row number";
const [ROW_SPANS, TIME_SPANS] = [5, 8];

function decoded(Type, parts) {
  const text = parts.map((part) => atob(part)).join("");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

/** Its states are the spans that begin at `starts`. The first takes in any stray number before it. */
function spanned(name, numbers, starts, labels) {
  const hasEarlier = numbers.some((value) => value < starts[0]);
  const states = starts.map((low, i) => nameOfInterval({ low: i || !hasEarlier ? low : -Infinity, high: starts[i + 1], hasHigh: false }));
  const codes = Int16Array.from(numbers, (value) => (Number.isNaN(value) ? -1 : Math.max(starts.findLastIndex((start) => start <= value), 0)));
  return { name, title: titleOf(name), numbers, states, codes, labels: labels.map((label, i) => (i || !hasEarlier ? `from ${label}` : labels[1] ? `before ${labels[1]}` : "any")) };
}

function rowNumberColumn(numbers) {
  const first = numbers[0] ?? 0;
  const step = Math.ceil(((numbers.at(-1) ?? 0) - first + 1) / ROW_SPANS);
  const starts = Array.from({ length: ROW_SPANS }, (_, span) => first + span * step);
  return spanned(ROW_NUMBER, numbers, starts, starts.map(count));
}

function timeColumn(name, replies) {
  const offsets = decoded(Int32Array, replies.map((reply) => reply.utcOffsets));
  const numbers = decoded(Float64Array, replies.map((reply) => reply.times)).map((instant, row) => instant + offsets[row]);
  const zones = [...new Set(offsets.filter((_, row) => !Number.isNaN(numbers[row])))];
  const zone = zones.length > 1 ? "local time" : time("2000-01-01", zones[0]).split(" ")[2];
  const { low, high } = rangeOf(numbers, 1);
  const starts = clockEdges(low, high, TIME_SPANS).slice(0, -1);
  return { ...spanned(name, numbers, starts, clockLabels(starts)), title: `${name} (${zone})`, zone, isTime: true };
}

function modelColumn({ name, kind, states }, parts, rows) {
  const field = (Type, key) => decoded(Type, parts.map((part) => part[key]));
  const column = { name, title: name, states, codes: kind === "other" ? new Int16Array(rows).fill(-1) : field(Int16Array, "codes") };
  if (kind === "number") return { ...column, numbers: field(Float64Array, "numbers") };
  let texts = null;
  const readTexts = () => parts.flatMap(({ labels, positions }) => Array.from(decoded(Uint16Array, [positions]), (place) => labels[place]));
  return { ...column, textOf: (row) => (texts ??= readTexts())[row] };
}

/** `request` is ReadRows's. Gives its `header`, `rowNumbers`, `columns` by name, and the `time` column if it is named. */
export async function readRows(request, signal, timeName = "") {
  const replies = await Array.fromAsync(stream("ReadRows", { ...request, withTimes: timeName !== "" }, { signal }));
  const { header } = replies[0];
  const rowNumbers = Float64Array.from(decoded(BigInt64Array, replies.map((reply) => reply.rowNumbers)), Number);
  const columns = new Map([[ROW_NUMBER, rowNumberColumn(rowNumbers)]]);
  header.columns.forEach((column, place) =>
    columns.set(column.name, modelColumn(column, replies.map((reply) => reply.cells[place]), rowNumbers.length)));
  if (timeName) columns.set(timeName, timeColumn(timeName, replies));
  return { header, rowNumbers, columns, time: timeName && columns.get(timeName) };
}
