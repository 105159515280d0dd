// Every node's monitors, side by side.
import { h } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { clamp } from "../lib/numbers.js";
import { card } from "../components/parts.js";
import { createTable } from "../components/table.js";
import { heat } from "./evidence_graph.js";

// In a large graph, the sampled monitors may have seen only a handful of rows.
const FEWEST_ROWS_FOR_Z = 30;

export const meanScore = (monitor) => (monitor?.rows > 0 ? monitor.score / monitor.rows : null);

function evidenceBar(evidence, { alertEvidence }) {
  const share = clamp(evidence / alertEvidence, 0, 1);
  const bar = h("i", { class: heat(evidence, alertEvidence), style: { width: `${100 * share}%` } });
  return [fixed(evidence, 1), h("span", { class: "meter" }, bar)];
}

export function createMonitorsTable(link) {
  const z = (title, field, hint, className) => ({
    title, hint, className, isNumber: true,
    value: (row) => (row[field]?.rows >= FEWEST_ROWS_FOR_Z ? row[field].z : null), show: (value) => fixed(value, 1),
  });
  const table = createTable({
    what: "nodes", key: (row) => row.name, sortBy: 1, pageSize: 12,
    columns: [
      { title: "Node", value: (row) => row.name, show: (node) => h("a", { href: link({ node }), "data-key": node }, node) },
      { title: "Alerts", isNumber: true, value: (row) => row.alerts, show: (alerts) => alerts || "–" },
      {
        title: "Evidence", hint: "Log evidence of a change. A full bar is the level of an alert.", isNumber: true,
        value: (row) => row.mechanism.evidence, show: evidenceBar,
      },
      {
        title: "Log-score", hint: "The mean of -ln p, given the parents. Lower is better.", isNumber: true,
        value: (row) => meanScore(row.mechanism), show: (value) => fixed(value, 3),
      },
      z("Mechanism z", "mechanism", "Given its parents. z is a diagnostic, and no alert uses it.", "optional"),
      z("Marginal z", "marginal", "Given nothing else in the row.", "optional"),
      z("Conditional z", "conditional", "Given all the other cells.", "optional"),
    ],
  });

  function update({ monitors, mechanism, marginal, conditional, alerts }) {
    const byNode = Map.groupBy(alerts, (alert) => alert.node);
    const names = [...mechanism.keys()].sort().sort((a, b) => mechanism.get(b).evidence - mechanism.get(a).evidence);
    table.update(names.map((name) => ({
      name, alerts: byNode.get(name)?.length ?? 0, alertEvidence: monitors.alertEvidence,
      mechanism: mechanism.get(name), marginal: marginal.get(name), conditional: conditional.get(name),
    })));
  }

  return { element: card({ title: "Monitors", tools: table.filter }, table.element), update };
}
