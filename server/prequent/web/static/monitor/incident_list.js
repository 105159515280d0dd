// The incidents, with those that need someone first.
import { h, redraw } from "../lib/dom.js";
import { count, counted, time } from "../lib/format.js";
import { card } from "../components/parts.js";
import { createPager } from "../components/table.js";
import { badges, headline, severityTone } from "./incidents.js";

const PAGE_SIZE = 7;

function entry(incident, link) {
  const { alerts } = incident;
  const [cause] = alerts;
  const others = alerts.length > 1 && `with ${counted(alerts.length - 1, "more alert")}`;
  const began = incident.changedTime && time(incident.changedTime, incident.changedUtcOffsetSeconds);
  const ended = incident.endedTime && time(incident.endedTime, incident.endedUtcOffsetSeconds);
  const facts = [`Incident ${incident.id}`, began && ended ? `${began} to ${ended}` : began, others];
  const tone = incident.acknowledged ? "" : severityTone(incident.severity);
  return h("li", { class: `incident ${tone}` },
    h("div", { class: "row spread" },
      h("h3", null, h("a", { href: link({ alert: cause.id }), "data-key": incident.id }, headline(cause))),
      h("span", { class: "row" }, badges(incident))),
    h("p", null, incident.summary),
    h("p", { class: "row spread small" },
      h("span", { class: "muted" }, facts.filter(Boolean).join(" · ")),
      h("span", { class: "more", "aria-hidden": "true" }, "See what changed →")));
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
    redraw(list, shown.length ? shown : scored, () => (shown.length ? shown.map((incident) => entry(incident, link)) : calm(scored)));
  }

  return { element: card({ title: "Incidents", tools: tally }, h("div", { class: "stack tight" }, list, pager.element)), update };
}
