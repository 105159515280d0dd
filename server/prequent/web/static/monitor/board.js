// The monitor view, which the dashboard and the report share. `source` answers its questions.
import { toMap } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { go } from "../lib/router.js";
import { createAbout } from "./about.js";
import { createEvidenceGraph } from "./evidence_graph.js";
import { createIncidentList } from "./incident_list.js";
import { byUrgency } from "./incidents.js";
import { createMonitorsTable } from "./monitors_table.js";
import { createNodePanel } from "./node_panel.js";
import { createTimeline } from "./timeline.js";

/** `update` takes the API's replies, and `select` the address's `node`. */
export function createBoard({ source, signal }) {
  const open = (params) => go(source.link(params));
  const graph = createEvidenceGraph((node, isSought) => open(node === selection.node && !isSought ? {} : { node }));
  const chart = createTimeline({ source, signal, onAlertClick: (alert) => open({ alert }) });
  const [table, list] = [createMonitorsTable(source.link), createIncidentList(source.link)];
  const detail = h("section", { class: "card detail", "aria-label": "Details", tabindex: -1, hidden: true });
  const about = createAbout();
  const summary = h("div", { class: "stack" }, list.element, about.element);
  const element = h("div", { class: "board" },
    h("div", { class: "side" }, summary, detail),
    h("div", { class: "stack" }, chart.element, graph.element, table.element));
  let [state, selection] = [null, {}];
  signal.addEventListener("abort", () => selection.leaving?.abort());
  detail.addEventListener("keydown", (event) => event.key === "Escape" && !event.target.value && open({}));

  function showSelection() {
    graph.select(selection.node);
    return selection.panel?.update(state);
  }

  function select(params) {
    const [node, was] = [params.get("node"), selection];
    const hadFocus = detail.contains(document.activeElement);
    was.leaving?.abort();
    const leaving = new AbortController();
    const panel = node === null ? null : createNodePanel(node, { source, open, signal: leaving.signal });
    selection = { node, panel, leaving };
    [summary.hidden, detail.hidden] = [Boolean(panel), !panel];
    replace(detail, panel && [h("a", { class: "back small", href: source.link({}) }, "← Incidents"), panel.element]);
    if (!state) return;
    showSelection();
    if (!panel) return hadFocus && list.element.querySelector("a")?.focus();
    detail.focus({ preventScroll: true });
    if (detail.getBoundingClientRect().top < 0) detail.scrollIntoView();
  }

  function update({ model, monitors, history, incidents, versions }) {
    const alerts = incidents.flatMap((incident) => incident.alerts).sort((a, b) => a.id - b.id);
    state = {
      model, monitors, versions, alerts, incidents: incidents.toSorted(byUrgency),
      mechanism: toMap(monitors.mechanism), marginal: toMap(monitors.marginal), conditional: toMap(monitors.conditional),
    };
    for (const part of [list, about, graph, table]) part.update(state);
    // Plotly blocks the page while it loads, so the rest is painted first.
    requestAnimationFrame(() => setTimeout(() => chart.update({ history, alerts })));
    return showSelection();
  }

  return { element, update, select };
}
