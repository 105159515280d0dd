// Alerts grouped into incidents, and how each is put in words and colours.
import { count, time } from "../lib/format.js";
import { badge } from "../components/parts.js";

const SEVERITIES = ["low", "medium", "high"];
const HAPPENINGS = {
  mechanism: "changed", recording: "is recorded wrongly", misfit: "disagrees with its table",
  missing: "changed its rate of blanks", new_value: "has a new value", range: "left its range", stuck: "got stuck",
};

export const severityTone = (severity) => ({ high: "bad", medium: "warn" })[severity] ?? "info";
export const headline = (alert) => `${alert.node} ${HAPPENINGS[alert.kind] ?? "changed"}`;
export const moment = (row, stamp) => `row ${count(row)}${stamp ? ` (${time(stamp)})` : ""}`;

/** Unacknowledged first, then open, then newest. In each, the likeliest cause comes first. */
export function toIncidents(alerts) {
  const incidents = [...Map.groupBy(alerts, (alert) => alert.incident)].map(([id, members]) => ({
    id,
    alerts: members.sort((a, b) => b.support - a.support || a.id - b.id),
    cause: members[0],
    state: members.some((alert) => alert.state === "open") ? "open" : "settled",
    severity: SEVERITIES.findLast((severity) => members.some((alert) => alert.severity === severity)),
    acknowledged: members.every((alert) => alert.acknowledged),
  }));
  const isOpen = (incident) => incident.state === "open";
  return incidents.sort((a, b) => a.acknowledged - b.acknowledged || isOpen(b) - isOpen(a) || b.id - a.id);
}

/** For an alert or an incident. */
export function badges({ severity, state, acknowledged }) {
  return [
    badge(severity, severityTone(severity)),
    badge(state, state === "open" ? "bad" : ""),
    acknowledged && badge("acknowledged", "good"),
  ];
}
