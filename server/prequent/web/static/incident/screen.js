// One incident on one screen, which the dashboard and the report share. `source` answers its questions.
import { stampOf } from "../lib/axis.js";
import { h, redraw } from "../lib/dom.js";
import { capitalized, count, percent } from "../lib/format.js";
import { createLatest } from "../lib/latest.js";
import { dropdown } from "../components/controls.js";
import { badge, facts, notice } from "../components/parts.js";
import { createChange } from "../monitor/change.js";
import { badges, headline, isOnNode, nodeLinks } from "../monitor/incidents.js";
import { createActions, muteNotices } from "./actions.js";
import { createCourse } from "./course.js";
import { createDistribution } from "./distribution.js";
import { doubtsOf } from "./doubts.js";
import { historyOf } from "./history.js";
import { createRollback, rollbacksOf } from "./rollback.js";
import { placesOf, verdict } from "./verdict.js";

const DAY = 86_400;
const REACHES = [[0, "Around it"], [DAY, "± 1 day"], [7 * DAY, "± 1 week"]];

/** As long before the onset as it has lasted since, as DiffWindows takes them. */
function windowsOf(alert, trace) {
  const { axis, onset, end } = placesOf(alert, trace.isTimed);
  const last = Math.ceil(end ?? trace.streamEnd);
  const first = Math.max(Math.min(2 * onset - last, trace.points[0].start), trace.streamStart);
  const span = (places) => places.map(Math.floor).map((place) => (axis.isTimed ? stampOf(place) : place)).join("..");
  return first < onset && Number(trace.rowsDuring) > 0 ? { before: span([first, onset]), after: span([onset, last]) } : null;
}

function certainty({ alerts }) {
  if (alerts.length > 1) return "One account has far more support than the others.";
  return isOnNode(alerts[0]) ? "No other column has been blamed for it." : "This is about how rows arrive, so look at whatever sends them.";
}

export function createIncidentScreen(id, { source, signal, refresh }) {
  const [top, answers, muting] = [h("div", { class: "heading" }), h("dl", { class: "answers" }), h("div", { class: "stack tight" })];
  const [story, cause, links, history] = [h("div", { class: "stack tight" }), h("div", { class: "stack tight" }), h("span", { class: "links" }), h("ol", { class: "history" })];
  const reaches = dropdown("Range", REACHES, 0, (choice) => ((reach = choice), readTrace()));
  const [course, distribution, kept] = [createCourse(reaches, signal), createDistribution(signal), createChange("Before against after", source, signal)];
  const actions = source.actions ? createActions(source.actions, refresh) : null;
  const rollback = createRollback(source.actions?.rollBack, refresh);
  const values = h("div", { class: "card values", hidden: true }, distribution.element, kept.element);
  const panel = (title, ...content) => h("section", { class: "card stack tight", "aria-label": title }, h("h2", null, title), content);
  const element = h("article", { class: "stack incident-screen" }, top, answers,
    h("div", { class: "halves" },
      h("div", { class: "stack" }, course.element, values),
      h("div", { class: "stack" },
        muting,
        panel("What happened", story, h("div", { class: "row" }, links, rollback.button), rollback.element),
        panel("The cause", cause),
        actions && panel("Note and mute", actions.options),
        source.isLive && panel("History", history))),
    actions?.bar);
  const tracing = createLatest(signal);
  let [state, trace, reach, tracedAt] = [null, null, 0, null];
  reaches.hidden = true;

  function readTrace() {
    const { alert, model } = state;
    if (model.warmingUp) return course.update(alert, null, `There is a chart once the model has warmed up, which takes ${count(model.options.warmup)} rows.`);
    const { onset, end } = placesOf(alert);
    const bounds = reach ? { firstTime: stampOf(onset - reach), ...(end && { endTime: stampOf(end + reach) }) } : {};
    return tracing.run((stop) => source.trace({ alert: alert.id, ...bounds }, stop), (reply) => {
      course.update(state.alert, reply);
      // A wider view may rest on sums, which say less of the incident itself.
      if (!reach || reply.source === "rows") trace = reply;
      reaches.hidden = !reply.isTimed || !source.isLive;
      drawFromTrace();
    }, (error) => {
      if (error.code === "unavailable") return (tracedAt = null);
      course.update(state.alert, null, `${capitalized(error.message)}.`);
      drawFromTrace();
    });
  }

  function drawAnswers() {
    const { alert, incident } = state;
    redraw(answers, [alert, incident.alerts.map((member) => member.state), trace], () => verdict(alert, incident, trace));
  }

  function drawFromTrace() {
    const { alert, model } = state;
    drawAnswers();
    const hasValues = Boolean(trace?.shares);
    values.hidden = model.warmingUp || (!alert.node && (trace?.source === "rows" || alert.kind !== "volume"));
    [distribution.element.hidden, kept.element.hidden] = [!hasValues, hasValues];
    if (hasValues) distribution.update(alert, trace);
    else if (!values.hidden) kept.update(alert, model.rows);
    const windows = trace?.points.length > 0 && windowsOf(alert, trace);
    const link = (text, tab, params) => h("a", { class: "button", href: source.link(params, tab) }, text);
    redraw(links, windows, () => source.isLive && [
      windows && link("Compare with before", "compare", windows), link("Explore its rows", "explore", { alert: alert.id }),
    ]);
  }

  function drawCause({ incident }, alert, { doubts, caveats }) {
    const member = (other) => h("li", null, other === alert ? headline(other) : h("a", { href: source.link({ alert: other.id }) }, headline(other)),
      h("span", { class: "muted small" }, ` support ${count(other.support)}`));
    return [
      doubts.map((text) => notice(text, "warn")),
      !doubts.length && h("p", null, certainty(incident)),
      incident.alerts.length > 1 && [h("h3", null, "Its alerts, the likeliest cause first"), h("ol", null, incident.alerts.map(member))],
      caveats.map((text) => h("p", { class: "muted" }, text)),
      facts([
        isOnNode(alert) ? ["Node", nodeLinks([alert.node], source.link)] : ["Column", alert.node],
        ["Also disturbed", alert.effects.length > 0 && (isOnNode(alert) ? nodeLinks(alert.effects, source.link) : alert.effects.join(", "))],
        ["Harm", `${percent(alert.size, alert.size < 0.1 ? 1 : 0)}, which is ${alert.severity}`],
      ]),
    ];
  }

  /** Takes the replies of GetIncident and GetModel, and the latest versions. */
  function update(record, model, versions) {
    const { incident } = record;
    // A merged alert leads to the incident that it is now part of.
    const alert = incident.alerts.find((member) => member.id === id) ?? incident.alerts[0];
    state = { alert, incident, model };
    const [doubt, rollbacks, offset] = [doubtsOf(record, model), rollbacksOf(alert, model, versions), alert.changedUtcOffsetSeconds];
    redraw(top, [alert, doubt], () => [
      h("h1", null, headline(alert)), h("span", { class: "row" }, badges(alert), doubt.doubts.length > 0 && badge("cause in doubt", "warn")),
    ]);
    const metrics = incident.metrics.map(({ change }) => change.summary);
    redraw(story, [alert.summary, metrics], () => [h("p", { class: "summary" }, alert.summary), metrics.map((text) => h("p", null, text))]);
    redraw(cause, [incident.alerts, doubt], () => drawCause(record, alert, doubt));
    redraw(history, [record.events, record.decisions, rollbacks], () => historyOf(record, rollbacks, offset));
    redraw(muting, record.mutes, () => muteNotices(record.mutes, offset));
    muting.hidden = !record.mutes.length;
    drawAnswers();
    actions?.update(record);
    rollback.update(alert, model, rollbacks);
  }

  /** Read the chart again, if the stream or the alert has moved on. */
  function follow() {
    const now = `${state.alert.id} ${state.alert.revision} ${state.model.rows} ${state.model.warmingUp}`;
    if (now === tracedAt) return;
    tracedAt = now;
    return readTrace();
  }

  return { element, update, follow };
}
