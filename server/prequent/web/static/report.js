// A report's entry: the monitor view, over replies that the file itself holds.
import { ApiError } from "./lib/api.js";
import { h, replace } from "./lib/dom.js";
import { sizeOf } from "./lib/format.js";
import { onRoute } from "./lib/router.js";
import { empty, notice } from "./components/parts.js";
import { createIncidentScreen } from "./incident/screen.js";
import { createBoard } from "./monitor/board.js";

const { title, remarks, model, monitors, incidents, versions, ...held } = JSON.parse(document.getElementById("replies").textContent);
const [histories, tables, changes, traces] = [held.histories, held.tables, held.changes, held.traces].map((pairs) => new Map(pairs));

function replyIn(replies, id) {
  const { reply, refusal = "the report has the rows of only its largest changes" } = replies.get(id) ?? {};
  if (!reply) throw new ApiError({ code: "invalid_argument", message: refusal });
  return reply;
}

const source = {
  link: (params) => `#/?${new URLSearchParams(params)}`,
  holds: (node) => tables.has(node),
  history: async (node) => histories.get(node),
  table: async (node) => tables.get(node),
  change: async ({ id }) => replyIn(changes, id),
  trace: async ({ alert = "0" }) => replyIn(traces, alert),
};

const board = createBoard({ source, signal: new AbortController().signal });
const whole = h("div", { class: "stack" },
  h("div", { class: "row spread" }, h("h1", null, title), h("p", { class: "muted" }, sizeOf(model))),
  [...remarks, ...model.warnings].map((text) => notice(text, "warn")),
  board.element);
const one = h("div", { class: "stack tight incident-page" });
let leaving = null;

function showAlert(id) {
  leaving = new AbortController();
  const incident = incidents.find(({ alerts }) => alerts.some((alert) => alert.id === id));
  const screen = incident && createIncidentScreen(id, { source, signal: leaving.signal });
  replace(one, h("a", { href: "#/" }, `← ${title}`), screen?.element ?? empty("There is no such alert."));
  screen?.update({ incident, events: [], decisions: [], mutes: [] }, model, versions);
  screen?.follow();
  scrollTo(0, 0);
}

document.title = `${title} · Prequent`;
replace(document.getElementById("page"), whole, one);
onRoute(({ params }) => {
  leaving?.abort();
  [whole.hidden, one.hidden] = [params.has("alert"), !params.has("alert")];
  if (params.has("alert")) showAlert(params.get("alert"));
  else board.select(params);
});
board.update({ model, monitors, incidents, versions, history: histories.get("") });
