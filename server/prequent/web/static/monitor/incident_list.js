// The incidents, with those that need someone first.
import { h, redraw } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { card } from "../components/parts.js";
import { createPager } from "../components/table.js";
import { placesOf } from "../incident/verdict.js";
import { badges, headline, isWaiting, severityTone } from "./incidents.js";

const PAGE_SIZE = 7;

/** `link` gives an alert's address, and `model` is named if the list is of several. */
export function incidentEntry(incident, link, model) {
  const { alerts } = incident;
  const [cause] = alerts;
  const { axis, onset, end } = placesOf({ ...cause, endedAt: incident.endedAt, endedTime: incident.endedTime });
  const when = `${incident.state === "open" ? "Since" : "From"} ${axis.words(onset)}${axis.zone ? ` (${axis.zone})` : ""}${end === null ? "" : `, for ${axis.length(end - onset)}`}`;
  const others = alerts.length > 1 && `with ${counted(alerts.length - 1, "more alert")}`;
  return h("li", { class: `incident ${isWaiting(incident) ? severityTone(incident.severity) : ""}` },
    h("div", { class: "row spread" },
      h("h3", null, h("a", { href: link({ alert: cause.id }), "data-key": `${model} ${incident.id}` }, model && h("span", { class: "crumb" }, model), headline(cause))),
      h("span", { class: "row" }, badges(incident))),
    h("p", { class: "muted small" }, [when, others].filter(Boolean).join(" · ")),
    h("p", null, incident.summary));
}

function calm(scored) {
  const [title, text] = scored > 0
    ? ["No change found", `No alert in ${counted(scored, "scored row")}.`]
    : ["Nothing tested yet", "No row has been scored."];
  return h("li", { class: "empty" }, h("h3", null, title), text);
}

export function createIncidentList(link) {
  let [latest, page] = [null, 0];
  const [list, tally] = [h("ul", { class: "incidents" }), h("span", { class: "muted small" })];
  const pager = createPager("incidents", (step) => {
    page += step;
    update(latest);
  });

  function update(state) {
    const { incidents, monitors } = (latest = state);
    let shown;
    [shown, page] = pager.show(incidents, page, PAGE_SIZE);
    const open = incidents.filter((incident) => incident.state === "open").length;
    tally.textContent = incidents.length ? `${count(open)} open, ${count(incidents.length - open)} settled` : "";
    const scored = monitors.total.rows;
    redraw(list, shown.length ? shown : scored, () => (shown.length ? shown.map((incident) => incidentEntry(incident, link)) : calm(scored)));
  }

  return { element: card({ title: "Incidents", tools: tally }, h("div", { class: "stack tight" }, list, pager.element)), update };
}
