// An incident's page, which a sink's link opens: #/models/{id}?alert=N.
import { call } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { modelLink } from "../lib/router.js";
import { empty, showProblem } from "../components/parts.js";
import { createIncidentScreen } from "../incident/screen.js";
import { headline } from "../monitor/incidents.js";
import { liveSource } from "../monitor/live.js";

const POLL_SECONDS = 3;

export function showIncident(root, { id, params }, signal) {
  const [name, alert] = [`models/${id}`, params.get("alert")];
  const source = liveSource({ id, name, signal });
  const screen = createIncidentScreen(alert, { source, signal, refresh: () => read().catch(onError) });
  const [problem, gone] = [h("div", { hidden: true }), h("div", null, empty("Reading the incident…"))];
  const crumbs = h("nav", { "aria-label": "Where this is" }, h("a", { href: "#/", class: "crumb" }, "Incidents"), h("a", { href: modelLink(id) }, id));
  screen.element.hidden = true;
  replace(root, h("div", { class: "stack tight incident-page" }, crumbs, problem, gone, screen.element));
  let reads = 0;

  async function read() {
    const thisRead = ++reads;
    const [record, model] = await Promise.all([source.incident(alert), call("GetModel", { name, withPriorTables: false }, { signal })]);
    const versions = model.unlearned.length ? await source.versions(model) : [];
    if (thisRead !== reads) return; // an action has since been read back
    [problem.hidden, gone.hidden, screen.element.hidden] = [true, true, false];
    document.title = `${headline(record.incident.alerts[0])} · ${id} · Prequent`;
    screen.update(record, model, versions);
  }

  function onError(error) {
    if (signal.aborted) return;
    if (!["not_found", "invalid_argument"].includes(error.code)) return showProblem(problem, error);
    [gone.hidden, screen.element.hidden] = [false, true];
    redraw(gone, null, () => empty("There is no such alert. It may have been merged into another. ", h("a", { href: modelLink(id) }, "See the model's incidents")));
  }

  // The chart is the slow part, so it has its own pace.
  const charting = poll(() => !screen.element.hidden && screen.follow(), { seconds: POLL_SECONDS, signal, onError });
  poll(() => read().then(charting.soon), { seconds: POLL_SECONDS, signal, onError });
}
