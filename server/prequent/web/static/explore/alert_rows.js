// An alert's changed rows, and the earlier ones that they are compared with.
import { nameOfInterval } from "../lib/bins.js";
import { count } from "../lib/format.js";
import { ROW_NUMBER } from "./rows.js";

const LEAST_CONTEXT = 500;

/** `known` names the columns that can be read, and `rows` is the end of an alert that is still open. */
export function comparisonOf(alert, known, rows) {
  const firstRow = Number(alert.changedAt);
  const endRow = Math.max(Number(alert.endedAt ?? (alert.state === "open" ? rows : Number(alert.revisedAt) + 1)), firstRow + 1);
  const slice = alert.where.filter(({ column }) => known.has(column)).map(({ column, values }) => [column, values]);
  const within = (low, high) => [[[ROW_NUMBER, [nameOfInterval({ low, high, hasHigh: false })]], ...slice]];

  /** Why the comparison is not whole, if it is not. */
  function shortfall({ retainedFrom }, selection) {
    const retained = `The model retains the rows from ${count(retainedFrom)} on`;
    if (retainedFrom >= endRow) return `${retained}, so this alert's rows are gone.`;
    if (retainedFrom >= firstRow) return `${retained}, so those from before the change are gone, and there is nothing to compare the changed ones with.`;
    const lacking = [!selection.baseCount && "earlier", !selection.count && "changed"].filter(Boolean).join(" or ");
    if (lacking) return `The rows on show include no ${lacking} ones${slice.length ? " in the alert's slice" : ""}, so there is nothing to compare.`;
    return slice.length < alert.where.length && "Part of the alert's slice is a column that cannot be read, so more rows are compared than it concerns.";
  }

  return {
    changed: within(firstRow, endRow),
    earlier: within(-Infinity, firstRow),
    /** With twice as many earlier rows. */
    around: { firstRow: Math.max(firstRow - Math.max(2 * (endRow - firstRow), LEAST_CONTEXT), 0), endRow },
    shortfall,
  };
}
