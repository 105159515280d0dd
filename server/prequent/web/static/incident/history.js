// All that has happened to an incident, and who did what about it.
import { secondsOf } from "../lib/axis.js";
import { h } from "../lib/dom.js";
import { count, time } from "../lib/format.js";
import { headline, sliceOf } from "../monitor/incidents.js";
import { placesOf } from "./verdict.js";

const ACTIONS = { acknowledge: "Acknowledged", accept: "Accepted as the new normal", dismiss: "Dismissed as false", mute: "Muted", unmute: "Unmuted" };
const ACTION_OF = { acknowledged: "acknowledge", accepted: "accept", dismissed: "dismiss", muted: "mute", unmuted: "unmute" };
// An event and a decision that are stored together have times that differ by less.
const SAME_SECONDS = 1;

function ofEvent({ type, alert }, earlier, isOneOfSeveral) {
  const { axis, end } = placesOf(alert);
  const which = isOneOfSeveral ? `: ${headline(alert)}` : "";
  const isOtherAccount = earlier && (earlier.node !== alert.node || earlier.kind !== alert.kind || sliceOf(earlier) !== sliceOf(alert));
  return {
    opened: `Opened as ${alert.severity}: ${headline(alert)}`,
    escalated: `Rose to ${alert.severity}: ${headline(alert)}`,
    revised: isOtherAccount && `Revised: ${headline(alert)}`,
    settled: alert.outcome === "recovered" ? `Recovered${end === null ? "" : `, as of ${axis.words(end)}`}${which}` : alert.outcome === "accepted" ? "Became the new normal" : "Settled",
    acknowledged: "Acknowledged", dismissed: "Dismissed as false", muted: "Muted", unmuted: "Its mute ended",
  }[type];
}

/** `rollbacks` are versions, each with the `firstRow` and `endRow` that it unlearned. */
export function historyOf({ incident, events, decisions }, rollbacks, offset) {
  const latest = new Map();
  const isDecided = ({ type, alert, createTime }) => decisions.some((decision) =>
    decision.action === ACTION_OF[type === "settled" ? alert.outcome : type] && Math.abs(secondsOf(decision.createTime) - secondsOf(createTime)) < SAME_SECONDS);
  const steps = [
    ...events.map((event) => {
      const text = !isDecided(event) && ofEvent(event, latest.get(event.alert.id), incident.alerts.length > 1);
      latest.set(event.alert.id, event.alert);
      return { at: event.createTime, text, note: event.type === "acknowledged" ? event.alert.note : "" };
    }),
    ...decisions.map(({ action, subject, alert, by, token, note, createTime }) => ({
      at: createTime, note,
      text: `${ACTIONS[action] ?? action}${alert === "0" ? ` ${subject}` : ""}${by && `, by ${by}`}${token && token !== by ? ` (token ${token})` : ""}`,
    })),
    ...rollbacks.map(({ createTime, firstRow, endRow }) => ({ at: createTime, text: `Rolled back: rows ${count(firstRow)} to ${count(endRow - 1)} were unlearned` })),
  ].filter(({ at, text }) => at && text).sort((a, b) => secondsOf(a.at) - secondsOf(b.at));
  // What was done to a whole incident was done to each of its alerts.
  const isRepeat = (step, index) => index > 0 && step.text === steps[index - 1].text && step.note === steps[index - 1].note;
  return steps.filter((step, index) => !isRepeat(step, index)).reverse().map(({ at, text, note }) =>
    h("li", null, h("time", { class: "muted small", datetime: at }, time(at, offset)), h("span", null, text, note && h("q", null, note))));
}
