// The incidents of all models, and then how each model is doing.
import { call, idOf, listAll } from "../lib/api.js";
import { h, redraw, replace, svg } from "../lib/dom.js";
import { compact, count, counted, fixed } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { modelLink } from "../lib/router.js";
import { badge, card, showProblem } from "../components/parts.js";
import { createTable } from "../components/table.js";
import { incidentEntry } from "../monitor/incident_list.js";
import { isWaiting, severityTone } from "../monitor/incidents.js";
import { createDropZone } from "./drop_zone.js";
import { firstSteps } from "./first_steps.js";

const POLL_SECONDS = 3;
const RATE_SECONDS = 15;
const [FEW_INCIDENTS, MANY_INCIDENTS] = [6, 100];
const [WIDTH, HEIGHT] = [120, 24];

/** The scale spans at least a fifth of the score, so that a steady model looks flat. */
function sparkline(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const span = Math.max(high - low, 0.2 * Math.abs(high)) || 1;
  const points = values.map((value, index) =>
    `${(WIDTH * index) / (values.length - 1)},${HEIGHT / 2 - ((HEIGHT - 4) * (value - (low + high) / 2)) / span}`);
  const label = `From ${fixed(values[0])} to ${fixed(values.at(-1))}`;
  return svg("svg", { class: "sparkline", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    svg("polyline", { points: points.join(" ") }));
}

function incidents(_, { activity }) {
  const { openIncidents: open, unacknowledgedIncidents: unseen, severity } = activity;
  if (!open && !unseen) return h("span", { class: "muted" }, "None");
  return h("span", { class: "badges" },
    open > 0 && badge(`${count(open)} open, ${severity}`, unseen ? severityTone(severity) : ""),
    unseen ? badge(`${count(unseen)} to acknowledge`, "warn") : badge("acknowledged", "good"));
}

/** Unacknowledged comes first, then open, and then the number of incidents. */
function urgency({ activity: { openIncidents: open, unacknowledgedIncidents: unseen } }) {
  return 2 * Math.sign(unseen) + Math.sign(open) + 1 - 1 / (1 + open + unseen);
}

const COLUMNS = [
  { title: "Model", value: (row) => row.id, show: (id) => h("a", { href: modelLink(id), "data-key": id }, id) },
  { title: "Incidents", isNumber: true, value: urgency, show: incidents, data: (row) => row.activity },
  { title: "Rows", isNumber: true, className: "optional", value: (row) => Number(row.rows), show: count },
  { title: "Rows/s", isNumber: true, value: (row) => row.rate, show: (rate) => (rate === null ? "…" : rate ? compact(rate) : "idle") },
  {
    title: "Log-score", hint: "The mean of -ln p over the last 100,000 rows. A rise means surprise.", isNumber: true,
    value: (row) => row.trend.at(-1) ?? null, data: (row) => row.trend,
    show: (latest, { trend }) => [trend.length > 1 && sparkline(trend), h("span", { class: "latest" }, fixed(latest))],
  },
];

/** A few at first, so that the models stay within reach. */
function createUrgentList(onMore) {
  let size = FEW_INCIDENTS;
  const [list, rest] = [h("ul", { class: "incidents" }), h("p", { class: "muted small" })];
  const more = h("button", { onclick: () => ((size = MANY_INCIDENTS), onMore()) }, "Show more incidents");
  const element = h("section", { class: "stack tight", "aria-label": "Incidents", hidden: true }, list, rest);

  function update({ incidents, hasMore }) {
    const entry = ({ model, incident }) => {
      const id = idOf({ name: model });
      return incidentEntry(incident, (params) => modelLink(id, "", params), id);
    };
    const isCalm = !incidents.some(({ incident }) => incident.state === "open" || isWaiting(incident));
    redraw(list, incidents, () => [isCalm && h("li", { class: "notice good" }, "Nothing is open, and nothing waits for anyone."), incidents.map(entry)]);
    rest.hidden = !hasMore;
    redraw(rest, size, () => (size === FEW_INCIDENTS ? more : "Each model's page has the rest of its incidents."));
  }

  return { element, update, read: (signal) => call("ListUrgentIncidents", { pageSize: size }, { signal }) };
}

export function showOverview(root, signal) {
  document.title = "Prequent";
  const table = createTable({ what: "models", columns: COLUMNS, key: (row) => row.id, sortBy: 1, pageSize: 25 });
  const [title, tally, problem] = [h("h1"), h("p", { class: "muted" }), h("div", { hidden: true })];
  const listing = card({ title: "All models", tools: table.filter }, table.element);
  const urgent = createUrgentList(() => polling.now());
  const [steps, drop] = [firstSteps(), createDropZone(signal)];
  listing.hidden = steps.hidden = drop.hidden = true;
  replace(root, h("div", { class: "stack overview" }, h("div", { class: "row spread" }, title, tally), problem, urgent.element, listing, drop, steps));
  let samples = [];

  async function read() {
    const [models, found] = await Promise.all([listAll("ListModels", {}, "models", { signal }), urgent.read(signal)]);
    urgent.update(found);
    urgent.element.hidden = !models.length;
    const now = { seconds: performance.now() / 1000, rows: new Map(models.map((model) => [model.name, model.rows])) };
    samples = [...samples.filter((sample, index) => now.seconds - sample.seconds < RATE_SECONDS || index === samples.length - 1), now];
    const rate = ({ name, rows }) => {
      const then = samples.find((sample) => sample.rows.has(name));
      return then === now ? null : Math.max(rows - then.rows.get(name), 0) / (now.seconds - then.seconds);
    };
    table.update(models.map((model) =>
      ({ ...model, id: idOf(model), rate: rate(model), trend: model.activity.logScoreTrend.filter(Number.isFinite) })));
    const having = (field) => count(models.filter((model) => model.activity[field]).length);
    title.textContent = models.length ? "Incidents" : "Send your first rows";
    tally.textContent = models.length ? `${counted(models.length, "model")} · ${having("openIncidents")} with open incidents · ${having("unacknowledgedIncidents")} with unacknowledged ones` : "";
    [problem.hidden, drop.hidden, listing.hidden, steps.hidden] = [true, false, !models.length, models.length > 0];
  }

  const polling = poll(read, { seconds: POLL_SECONDS, signal, onError: (error) => showProblem(problem, error) });
}
