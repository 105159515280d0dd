// What speaks against an incident's likeliest cause being the cause.
import { counted, listed } from "../lib/format.js";
import { headline, isOnNode, sliceOf, subjectOf } from "../monitor/incidents.js";

const EITHER_END = /The link between .* the rows cannot tell which of the two is the cause\./s;
// An alert's account is worked out for the last time so many rows after it opened.
const ROWS_OF_DIAGNOSIS = 400;
// Supports are log Bayes factors of different columns, so only a wide lead counts.
const CLEAR_LEAD = 2;
const SLIGHT_SUPPORT = 10;

/** Gives `doubts` and lesser `caveats`, as sentences. */
export function doubtsOf({ incident, events }, model) {
  const [cause, ...others] = incident.alerts;
  const rivals = others.filter((other) => CLEAR_LEAD * other.support > cause.support && other.node !== cause.node);
  const blamed = new Set(events.filter(({ alert }) => alert.id === cause.id && alert.node !== cause.node).map(({ alert }) => subjectOf(alert)));
  const first = events.find(({ alert }) => alert.id === cause.id)?.alert;
  const rowsSince = model.rows - cause.row;
  const isLearned = !model.origins?.declaredGraph && isOnNode(cause) && cause.effects.length > 0;
  const doubts = [
    cause.summary.match(EITHER_END)?.[0],
    rivals.length > 0 && `The evidence is nearly as strong that ${listed(rivals.map(headline))}. There may be more than one cause, or one that no column shows.`,
    blamed.size > 0 && `It was first blamed on ${listed([...blamed])}.`,
    isOnNode(cause) && cause.support < SLIGHT_SUPPORT && "The evidence for this account is slight.",
    cause.state === "open" && isOnNode(cause) && rowsSince < ROWS_OF_DIAGNOSIS && `Only ${counted(rowsSince, "row")} came since it was found, so its column, slice and onset may still be revised.`,
  ];
  const caveats = [
    isLearned && `${listed(cause.effects)} moved with it. Which drives which was learned from the rows, and may be the other way round.`,
    first?.node === cause.node && sliceOf(first) !== sliceOf(cause) && `It was first seen ${sliceOf(first) ? `where ${sliceOf(first)}` : "in all rows"}, and later rows gave this slice.`,
  ];
  return { doubts: doubts.filter(Boolean), caveats: caveats.filter(Boolean) };
}
