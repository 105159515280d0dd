// One alert: what changed, when and how, and what can be done about its incident.
import { h, redraw, replace } from "../lib/dom.js";
import { count, counted, percent } from "../lib/format.js";
import { confirmed, errorNotice, facts, notice } from "../components/parts.js";
import { createChange } from "./change.js";
import { badges, headline, isOnNode, moment, sliceOf } from "./incidents.js";

const LONGEST_NOTE = 1000;

export const nodeLinks = (nodes, link) =>
  nodes.map((node, index) => [index > 0 && ", ", h("a", { href: link({ node }), "data-key": node }, node)]);

function createActions({ actions }, refresh, current) {
  const note = h("input", { placeholder: "Note (optional)", "aria-label": "Note", maxlength: LONGEST_NOTE });
  const acknowledge = h("button", { class: "primary" }, "Acknowledge");
  const explore = h("a", { class: "button" }, "Explore its rows");
  const outcome = h("div", { role: "status", class: "outcome" });

  async function act(button, action, done) {
    button.disabled = true;
    try {
      await action();
      replace(outcome, done && notice(done, "good"));
      note.value = "";
      refresh();
    } catch (error) {
      if (error.name !== "AbortError") replace(outcome, errorNotice(error));
    }
    button.disabled = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    act(acknowledge, () => actions.acknowledge(current().alert, note.value));
  }

  async function rollBack({ currentTarget: button }) {
    const { alert, rows } = current();
    const row = count(alert.changedAt);
    const isAgreed = await confirmed({
      title: `Roll back to before row ${row}?`,
      text: `Every table and the graph will unlearn the ${counted(rows - alert.changedAt, "row")} since then, and any that arrive meanwhile. Monitors and alerts stay. Do this if those rows were faulty, and the fault is fixed.`,
      action: "Roll back",
    });
    if (isAgreed) act(button, () => actions.rollBack(alert.changedAt), `The tables and graph are now as they were before row ${row}.`);
  }

  const element = h("form", { class: "stack tight actions", onsubmit },
    h("div", { class: "row" }, note, acknowledge),
    h("div", { class: "row" }, h("button", { type: "button", onclick: rollBack }, "Roll back…"), explore),
    outcome);

  function update(alert, incident) {
    acknowledge.textContent = incident.acknowledged ? "Save note" : "Acknowledge";
    acknowledge.classList.toggle("primary", !incident.acknowledged);
    explore.href = actions.exploreLink(alert);
  }

  return { element, update };
}

export function createAlertPanel(id, { source, refresh, signal }) {
  const [top, details, others] = ["div", "section", "section"].map((tag) => h(tag, { class: "stack tight" }));
  const change = createChange("Before against after", source, signal);
  let current = null;
  const actions = source.actions && createActions(source, refresh, () => current);
  const rest = h("div", { class: "stack" }, change.element, actions?.element, details, others);

  function update({ alerts, incidents, monitors }) {
    const alert = alerts.find((candidate) => candidate.id === id);
    rest.hidden = !alert;
    if (!alert) return redraw(top, null, () => notice("There is no such alert. It may have been merged into another."));
    const incident = incidents.find((candidate) => candidate.id === alert.incident);
    current = { alert, rows: monitors.rows };
    redraw(top, alert, () => [
      h("div", { class: "row spread" }, h("h2", null, headline(alert)), h("span", { class: "row" }, badges(alert))),
      h("p", { class: "summary" }, alert.summary),
    ]);
    redraw(details, alert, () => facts([
      isOnNode(alert) ? ["Node", nodeLinks([alert.node], source.link)] : ["Column", alert.node],
      ["Where", sliceOf(alert)],
      ["Began near", moment(alert.changedAt, alert.changedTime, alert.changedUtcOffsetSeconds)],
      ["Found at", `${moment(alert.row, alert.time, alert.utcOffsetSeconds)}, ${counted(alert.row - alert.changedAt, "row")} later`],
      ["Ended near", alert.endedAt && moment(alert.endedAt, alert.endedTime, alert.endedUtcOffsetSeconds)],
      ["Harm", percent(alert.size, alert.size < 0.1 ? 1 : 0)],
      ["Also disturbed", alert.effects.length > 0 && nodeLinks(alert.effects, source.link)],
      ["Note", alert.note],
    ]));
    others.hidden = incident.alerts.length < 2;
    redraw(others, incident.alerts, () => [
      h("h3", null, `Incident ${incident.id}, the likeliest cause first`),
      h("ol", null, incident.alerts.map((member) =>
        h("li", null, member === alert ? headline(member) : h("a", { href: source.link({ alert: member.id }) }, headline(member))))),
    ]);
    if (actions) actions.update(alert, incident);
    change.update(alert, monitors.rows);
  }

  return { element: h("div", { class: "stack" }, top, rest), update };
}
