// How alerts and incidents are ordered, and put in words and colours.
import { h } from "../lib/dom.js";
import { badge } from "../components/parts.js";

const HAPPENINGS = {
  mechanism: "changed", recording: "is recorded wrongly", misfit: "disagrees with its table",
  missing: "changed its rate of blanks", new_value: "has a new value", range: "left its range", stuck: "got stuck",
  volume: "changed in number", repeats: "repeats", schema: "changed its schema",
};

const anyOf = new Intl.ListFormat("en-GB", { type: "disjunction" });
const VERB = /^ (rose|fell|vanished) near /;
const VERB_OF_ROWS = /^Rows (?:where .* )?(rose|fell|stopped) near /s;

export const severityTone = (severity) => ({ high: "bad", medium: "warn" })[severity] ?? "info";
export const sliceOf = ({ where = [] }) =>
  where.map(({ column, values }) => `${column} is ${anyOf.format(values.map((value) => value || "blank"))}`).join(" and ");
export const subjectOf = (alert) => alert.node || (alert.kind === "schema" ? "the stream" : "the number of rows");

/** In its sentence's own verb, if that says which way it went. */
export function headline({ node, kind, summary = "", where }) {
  const subject = node || (kind === "schema" ? "The stream" : "Rows");
  const slice = sliceOf({ where });
  const [, verb] = summary.slice(node.length).match(node ? VERB : VERB_OF_ROWS) ?? [];
  return `${subject} ${verb ?? HAPPENINGS[kind] ?? "changed"}${slice && ` where ${slice}`}`;
}

/** Otherwise its node is empty, or an identifier that the graph leaves out. */
export const isOnNode = (alert) => !["volume", "repeats", "schema"].includes(alert.kind);
export const nodeLinks = (nodes, link) =>
  nodes.map((node, index) => [index > 0 && ", ", h("a", { href: link({ node }), "data-key": node }, node)]);

const isOpen = (incident) => incident.state === "open";

export const isWaiting = ({ acknowledged, muted, outcome }) => !(acknowledged || muted || outcome === "dismissed");

/** Open first, then those that wait for someone, then newest. */
export const byUrgency = (a, b) => isOpen(b) - isOpen(a) || isWaiting(b) - isWaiting(a) || b.id - a.id;

/** For an alert or an incident. */
export function badges({ severity, state, outcome, acknowledged, muted }) {
  return [
    badge(severity, severityTone(severity)),
    badge(outcome || state, state === "open" ? "bad" : outcome === "recovered" ? "good" : ""),
    acknowledged && badge("acknowledged", "good"),
    muted && badge("muted", ""),
  ];
}
