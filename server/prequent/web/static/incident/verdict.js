// The four answers at the top of an incident: since when, for whom, how badly, and whether it has stopped.
import { axisOf, secondsOf } from "../lib/axis.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, percent } from "../lib/format.js";
import { stepOf, valueOf } from "../components/trace_chart.js";
import { sliceOf, subjectOf } from "../monitor/incidents.js";

const answer = (question, text, detail, tone = "") =>
  h("div", { class: `answer ${tone}` }, h("dt", null, question), h("dd", null, h("strong", null, text), h("span", null, detail)));

/** An alert's axis, with the places of its onset and, if it recovered, its end. */
export function placesOf(alert, isTimed = Boolean(alert.changedTime)) {
  const place = (stamp, row) => (isTimed ? stamp && secondsOf(stamp) : row && Number(row)) ?? null;
  return {
    axis: axisOf({ isTimed, utcOffsetSeconds: alert.changedUtcOffsetSeconds }),
    onset: place(alert.changedTime, alert.changedAt), found: place(alert.time, alert.row), end: place(alert.endedTime, alert.endedAt),
  };
}

/** Its slice, and any other condition of its sentence. */
export const whomOf = (alert) => [sliceOf(alert), alert.condition].filter(Boolean).join(" and ");

function howBadly(alert, trace) {
  const tone = { high: "bad", medium: "warn" }[alert.severity];
  if (trace?.during === undefined) return answer("How badly", capitalized(alert.severity), `a harm of ${percent(alert.size, alert.size < 0.1 ? 1 : 0)}`, tone);
  const what = { rows: `rows per ${stepOf(trace)}`, share: trace.subject }[trace.statistic] ?? `${trace.statistic} ${trace.subject}`;
  const usual = trace.usual === undefined ? "" : `, usually ${valueOf(trace, trace.usual)}`;
  return answer("How badly", `${valueOf(trace, trace.during)}${usual}`, what, tone);
}

function stopped(alert, trace, { axis, onset, end }, incident) {
  const question = "Has it stopped?";
  const open = incident.alerts.filter(({ state }) => state === "open");
  if (alert.state !== "open" && open.length) return answer(question, "Only in part", `still open: ${open.map(subjectOf).join(", ")}`, "warn");
  if (alert.outcome === "recovered") {
    if (end === null) return answer(question, "Yes", "it recovered", "good");
    const ends = incident.alerts.map((member) => placesOf(member, axis.isTimed).end ?? end);
    const last = Math.max(end, ...ends);
    const others = last > end ? `, and ${subjectOf(incident.alerts[ends.indexOf(last)])} until ${axis.words(last, onset)}` : "";
    return answer(question, `Yes, at ${axis.words(end, onset)}`, `it lasted ${axis.length(end - onset)}${others}`, "good");
  }
  if (alert.outcome === "accepted") return answer(question, "No recovery seen", "accepted as the new normal, so it is no longer watched", "warn");
  if (alert.outcome === "dismissed") return answer(question, "Dismissed", "as a false alert");
  if (alert.state !== "open") return answer(question, capitalized(alert.state), "its end was not recorded");
  const extent = trace && `${axis.length(trace.streamEnd - onset)} so far, as of ${axis.words(trace.streamEnd, onset)}`;
  return answer(question, "Not yet", extent, "bad");
}

/** `trace` may be null, and then the alert alone answers. */
export function verdict(alert, incident, trace) {
  const places = placesOf(alert, trace?.isTimed);
  const { axis, onset, found } = places;
  const among = whomOf(alert);
  // An old alert's condition is only in its sentence. Without it, the trace's figures are of other rows.
  const isUnknown = !among && alert.condition === undefined;
  const exact = isUnknown || (among && !trace?.among) ? null : trace;
  const rows = exact?.statistic !== "rows" && Number(exact?.rowsDuring) > 0 && `${counted(exact.rowsDuring, "row")} in that time`;
  const delay = found > onset && `found ${axis.length(found - onset)} later`;
  return [
    answer("Since", capitalized(axis.words(onset)), [axis.zone, delay].filter(Boolean).join(", ")),
    isUnknown ? answer("For whom", "Not recorded", "see What happened") : answer("For whom", among || "All rows", rows),
    howBadly(alert, exact),
    stopped(alert, trace, places, incident),
  ];
}
