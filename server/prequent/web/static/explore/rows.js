// Retained rows from the API, as typed arrays. A column is { name, states, codes }, where a blank
// has the code -1, and a column of numbers also has `numbers`, where a blank is NaN.
import { stream } from "../lib/api.js";
import { briefBins } from "../lib/bins.js";
import { count } from "../lib/format.js";

/** Stands for the rows' own numbers among the names of columns, none of which is empty. */
export const ROW_NUMBER = "";
export const titleOf = (name) => name || "Row number";
const SPANS = 5;

function decoded(Type, parts) {
  const text = parts.map((part) => atob(part)).join("");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

function rowNumberColumn(numbers) {
  const first = numbers[0] ?? 0;
  const step = Math.ceil(((numbers.at(-1) ?? 0) - first + 1) / SPANS);
  const states = Array.from({ length: SPANS }, (_, span) => `from ${count(first + span * step)}`);
  return { name: titleOf(ROW_NUMBER), states, numbers, codes: Int16Array.from(numbers, (n) => (n - first) / step) };
}

/** `request` is ReadRows's. Gives its `header`, and `rowNumbers` and `columns` by name. */
export async function readRows(request, signal) {
  const replies = await Array.fromAsync(stream("ReadRows", request, { signal }));
  const { header } = replies[0];
  const rowNumbers = Float64Array.from(decoded(BigInt64Array, replies.map((reply) => reply.rowNumbers)), Number);
  const columns = new Map([[ROW_NUMBER, rowNumberColumn(rowNumbers)]]);
  header.columns.forEach(({ name, kind, states }, place) => {
    const field = (Type, key) => decoded(Type, replies.map((reply) => reply.cells[place][key]));
    const codes = kind === "other" ? new Int16Array(rowNumbers.length).fill(-1) : field(Int16Array, "codes");
    const numbers = kind === "number" ? field(Float64Array, "numbers") : null;
    columns.set(name, { name, states: numbers ? briefBins(states) : states, codes, numbers });
  });
  return { header, rowNumbers, columns };
}
