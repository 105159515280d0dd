// One node: its neighbours, its monitors' histories, its latest change and its table.
import { h, redraw } from "../lib/dom.js";
import { counted, fixed } from "../lib/format.js";
import { segmented } from "../components/controls.js";
import { facts, notice, showProblem } from "../components/parts.js";
import { placesOf } from "../incident/verdict.js";
import { createChange } from "./change.js";
import { createHistoryChart } from "./history_chart.js";
import { badges, headline, nodeLinks } from "./incidents.js";
import { meanScore } from "./monitors_table.js";
import { createNodeTable } from "./node_table.js";

const MEASURES = [["score", "Log-score"], ["evidence", "Evidence"], ["z", "z"]];
const SAMPLED = "The marginal and conditional monitors take all of the first rows and few later ones, so they lean towards the start of the stream.";
const MOST_NAMES = 20;
const MOST_ALERTS = 4;

function neighbours(names, link) {
  const more = names.length > MOST_NAMES && ` and ${names.length - MOST_NAMES} more`;
  return names.length > 0 && [nodeLinks(names.slice(0, MOST_NAMES), link), more];
}

function began(alert) {
  const { axis, onset } = placesOf(alert);
  return axis.words(onset);
}

export function createNodePanel(node, { source, signal, open }) {
  let [measure, shown, readAt] = ["score", null, null];
  const [top, problem, past] = [h("div", { class: "stack tight" }), h("div", { hidden: true }), h("section", { class: "stack tight" })];
  const onError = (error) => signal.aborted || showProblem(problem, error);
  const chart = createHistoryChart({ label: "the node's history", height: 220, signal, onAlertClick: (alert) => open({ alert }) });
  const [change, table] = [createChange("Before against after its latest alert", source, signal), createNodeTable(node, source, onError)];
  const measures = segmented("Monitor", MEASURES, measure, (choice) => ((measure = choice), drawHistory()));
  const histories = h("section", { class: "stack tight" }, h("div", { class: "row spread" }, measures, chart.tools), chart.element);
  const rest = h("div", { class: "stack" }, histories, past, change.element, table.element);

  function drawHistory() {
    if (shown) chart.update({ ...shown, measure });
  }

  function describe(variable, { model, monitors, mechanism, marginal, conditional }) {
    const nodeMonitor = mechanism.get(node);
    const scored = (monitor) => monitor?.rows > 0 && `log-score ${fixed(meanScore(monitor), 3)}, z ${fixed(monitor.z, 1)}, on ${counted(monitor.rows, "row")}`;
    const { edges } = model.graph;
    const isSampled = Number(conditional.get(node)?.rows) < Number(nodeMonitor?.rows) && model.options.nodeMonitors === "sampled";
    return [
      h("div", { class: "row spread" }, h("h2", null, node),
        h("span", { class: "muted small" }, `${variable.kind}, ${counted(variable.states.length, "state")}`)),
      facts([
        ["Parents", neighbours(edges.filter((edge) => edge.child === node).map((edge) => edge.parent), source.link)],
        ["Children", neighbours(edges.filter((edge) => edge.parent === node).map((edge) => edge.child), source.link)],
        ["Evidence", nodeMonitor && `${fixed(nodeMonitor.evidence, 1)}, where an alert takes ${fixed(monitors.alertEvidence, 1)} or more`],
        ["Mechanism", scored(nodeMonitor)], ["Marginal", scored(marginal.get(node))], ["Conditional", scored(conditional.get(node))],
      ]),
      isSampled && h("p", { class: "muted small" }, SAMPLED),
      !nodeMonitor && notice("This node is context: it is only ever a parent, so it has no table or monitor."),
    ];
  }

  async function update(state) {
    const { model, monitors, mechanism } = state;
    const variable = model.variables.find(({ name }) => name === node);
    const isLeftOut = source.holds?.(node) === false && mechanism.has(node);
    redraw(top, [model.version, variable, mechanism.get(node)], () => variable
      ? [describe(variable, state), isLeftOut && notice("The report holds the histories and tables of only the nodes with the most signs of change.")]
      : notice(`The model has no node named ${node}.`));
    rest.hidden = !mechanism.has(node) || isLeftOut;
    if (rest.hidden) return;

    const alerts = state.alerts.filter((alert) => alert.node === node);
    const newest = alerts.slice(-MOST_ALERTS).reverse();
    past.hidden = change.element.hidden = !alerts.length;
    redraw(past, [newest, alerts.length], () => [
      h("h3", null, alerts.length > MOST_ALERTS ? `The latest of ${counted(alerts.length, "alert")}` : "Alerts"),
      newest.map((alert) => h("p", { class: "row spread" },
        h("a", { href: source.link({ alert: alert.id }), "data-key": alert.id }, `${headline(alert)} near ${began(alert)}`),
        h("span", { class: "row" }, badges(alert)))),
    ]);
    if (alerts.length) change.update(newest[0], monitors.rows);
    try {
      const [history] = await Promise.all([readAt === monitors.rows ? shown.history : source.history(node), table.update(state)]);
      [shown, readAt] = [{ history, alerts, alertEvidence: monitors.alertEvidence }, monitors.rows];
      problem.hidden = true;
      drawHistory();
    } catch (error) {
      onError(error);
    }
  }

  return { element: h("div", { class: "stack" }, top, problem, rest), update };
}
