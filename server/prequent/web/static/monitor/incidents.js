// How alerts and incidents are ordered, and put in words and colours.
import { count, time } from "../lib/format.js";
import { badge } from "../components/parts.js";

const HAPPENINGS = {
  mechanism: "changed", recording: "is recorded wrongly", misfit: "disagrees with its table",
  missing: "changed its rate of blanks", new_value: "has a new value", range: "left its range", stuck: "got stuck",
  repeats: "repeats", schema: "changed its schema",
};

export const severityTone = (severity) => ({ high: "bad", medium: "warn" })[severity] ?? "info";
export const sliceOf = ({ where = [] }) =>
  where.map(({ column, values }) => `${column} is ${values.map((value) => value || "blank").join(" or ")}`).join(" and ");
export const headline = (alert) =>
  `${alert.node || (alert.kind === "schema" ? "The stream" : "The number of rows")} ${HAPPENINGS[alert.kind] ?? "changed"}${alert.where?.length ? ` where ${sliceOf(alert)}` : ""}`;
/** Otherwise its node is empty, or an identifier that the graph leaves out. */
export const isOnNode = (alert) => !["volume", "repeats", "schema"].includes(alert.kind);
export const moment = (row, stamp, offset) => `row ${count(row)}${stamp ? ` (${time(stamp, offset)})` : ""}`;

const isOpen = (incident) => incident.state === "open";

/** Unacknowledged first, then open, then newest. */
export const byUrgency = (a, b) => a.acknowledged - b.acknowledged || isOpen(b) - isOpen(a) || b.id - a.id;

/** For an alert or an incident. */
export function badges({ severity, state, outcome, acknowledged, muted }) {
  return [
    badge(severity, severityTone(severity)),
    badge(state, state === "open" ? "bad" : ""),
    outcome && badge(outcome, outcome === "recovered" ? "good" : ""),
    acknowledged && badge("acknowledged", "good"),
    muted && badge("muted", ""),
  ];
}
