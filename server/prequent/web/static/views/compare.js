// The Compare tab: drag over two stretches of the stream, and see why they differ.
import { postJson } from "../lib/api.js";
import { axisOf, secondsOf, stampOf } from "../lib/axis.js";
import { h, redraw } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { setParams } from "../lib/router.js";
import { createFindings } from "../compare/findings.js";
import { dropdown, field } from "../components/controls.js";
import { card, showProblem } from "../components/parts.js";
import { createRangePicker, createSpanInputs } from "../components/range_picker.js";
import { shade } from "../components/time_chart.js";
import { createTraceChart, titleOf } from "../components/trace_chart.js";
import { boundsOf, liveSource } from "../monitor/live.js";

const POLL_SECONDS = 30;
const MOST_STATES = 12;
const SIDES = [["before", "Before", "muted"], ["after", "After", "changed"]];

/** The model's own metrics, its numbers, and the values of its small categories. */
function metricsOf({ options, variables }) {
  const of = ({ name, kind, states }) => {
    const values = kind === "category" ? states.slice(0, -1) : states; // the last is for values yet to come
    return kind === "number" ? [name] : kind === "context" || values.length > MOST_STATES ? [] : values.map((value) => `${name}=${value}`);
  };
  return [...new Set([...options.metrics, ...variables.flatMap(of)])];
}

export function mount(root, context) {
  const { id, signal } = context;
  const source = liveSource(context);
  const picker = createRangePicker("Range", () => polling.now());
  const charts = ["The number of rows", "The metric"].map((label) => {
    const [chart, title] = [createTraceChart({ label, height: 170, signal, onPick }), h("h3")];
    return { chart, title, element: h("div", { class: "stack tight", hidden: true }, title, chart.element) };
  });
  const inputs = SIDES.map(([side, title]) => createSpanInputs(title, (span) => setParams({ [side]: written(span, stretchOf(side).isTimed) })));
  const [metrics, problem, findings] = [h("div"), h("div", { hidden: true }), createFindings(signal)];
  root.append(h("div", { class: "stack" }, problem,
    card({ title: "Two stretches of the stream", tools: picker.element }, h("div", { class: "stack tight" },
      charts.map(({ element }) => element),
      h("div", { class: "row sides" }, SIDES.map(([, title], index) => h("div", { class: "field" }, h("span", null, title), inputs[index].element)), metrics))),
    findings.element));
  let [whole, traces, span, asked] = [null, [], null, null];

  const metric = () => context.params.get("metric") ?? context.model.options.metrics[0] ?? "";
  const written = (places, isTimed = whole.isTimed) => places.map((place) => (isTimed ? stampOf(place).replace(".000", "") : Math.max(place, 0))).join("..");

  /** As the server reads it: digits are rows, whatever the chart's axis is. */
  function stretchOf(side) {
    const ends = (context.params.get(side) ?? "").split("..");
    const rows = ends.filter((text) => /^\d+$/.test(text));
    const places = (rows.length ? rows.map(Number) : ends.map(secondsOf)).filter(Number.isFinite);
    return places.length === 2 && ends.length === 2 ? { isTimed: !rows.length, places } : { isTimed: whole.isTimed, places: null };
  }

  /** Where it lies on the chart, if it is given on the same axis. */
  const spanOf = (side) => (stretchOf(side).isTimed === whole.isTimed ? stretchOf(side).places : null);

  /** A second drag completes the pair, in either order, and a third begins another. */
  function onPick(picked) {
    const [before, after] = SIDES.map(([side]) => spanOf(side));
    const other = before && after ? null : before ?? after;
    if (!other) return setParams({ before: written(picked), after: null });
    const [first, second] = [other, picked].sort((a, b) => a[0] - b[0]);
    const middle = Math.min(first[1], second[0]); // where they overlap, the later one keeps its start
    setParams({ before: written([first[0], middle]), after: written(second) });
  }

  function draw() {
    const [axis, spans] = [axisOf(whole), SIDES.map(([side]) => spanOf(side))];
    const shapes = SIDES.flatMap(([, title, tone], index) => (spans[index] ? [shade(axis, spans[index], tone, title, index ? "left" : "right")] : []));
    charts.forEach(({ chart, title, element }, index) => {
      element.hidden = !traces[index];
      if (element.hidden) return;
      title.textContent = traces[index].points.length ? titleOf(traces[index]) : traces[index].notes[0] ?? "No rows came in this range.";
      chart.draw(traces[index], { span, shapes });
    });
    SIDES.map(([side]) => stretchOf(side)).forEach(({ isTimed, places }, index) => inputs[index].show(axisOf({ ...whole, isTimed }), places));
  }

  function compare() {
    const [before, after] = SIDES.map(([side]) => context.params.get(side));
    const choices = [["", "None"], ...[...new Set([...metricsOf(context.model), metric()])].filter(Boolean).map((name) => [name, name])];
    redraw(metrics, [choices, metric()], () => field("Metric", dropdown("Metric", choices, metric(), (choice) => setParams({ metric: choice }))));
    const query = String(new URLSearchParams({ before, after, metric: metric() }));
    if (query === asked) return;
    asked = query;
    if (before && after) return findings.show((stop) => postJson(`v1/models/${id}/diff?${query}`, null, stop));
    findings.say(`Drag over the chart to choose ${before || after ? "the other stretch" : "the first stretch"}, or fill in its ends.`);
  }

  async function read() {
    // Without a time, every stretch has as many rows, so some other measure is shown.
    whole = await source.trace({ measure: "" });
    const measure = metric() || (whole.isTimed ? "" : metricsOf(context.model)[0]);
    span = picker.update(axisOf(whole), [whole.streamStart, whole.streamEnd]);
    const bounds = boundsOf(whole, span);
    draw();
    traces = await Promise.all([
      whole.isTimed || !measure ? (bounds ? source.trace(bounds) : whole) : null,
      measure ? source.trace({ measure, ...bounds }) : null,
    ]);
    problem.hidden = true;
    draw();
  }

  const polling = poll(read, { seconds: POLL_SECONDS, signal, onError: (error) => showProblem(problem, error) });
  let charted = metric();
  context.onParams(() => {
    if (whole) draw();
    compare();
    if (charted !== metric()) polling.now();
    charted = metric();
  });
  compare();
}
