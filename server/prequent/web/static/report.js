// A report's entry: the monitor view, over replies that the file itself holds.
import { ApiError } from "./lib/api.js";
import { h, replace } from "./lib/dom.js";
import { sizeOf } from "./lib/format.js";
import { onRoute } from "./lib/router.js";
import { notice } from "./components/parts.js";
import { createBoard } from "./monitor/board.js";

const { title, remarks, model, monitors, incidents, ...held } = JSON.parse(document.getElementById("replies").textContent);
const [histories, tables, changes] = [held.histories, held.tables, held.changes].map((pairs) => new Map(pairs));

const source = {
  link: (params) => `#/?${new URLSearchParams(params)}`,
  holds: (node) => tables.has(node),
  history: async (node) => histories.get(node),
  table: async (node) => tables.get(node),
  async change({ id }) {
    const { change, refusal = "the report has the rows of only its largest changes" } = changes.get(id) ?? {};
    if (!change) throw new ApiError({ code: "invalid_argument", message: refusal });
    return change;
  },
};

const board = createBoard({ source, signal: new AbortController().signal });
document.title = `${title} · Prequent`;
replace(document.getElementById("page"), h("div", { class: "stack" },
  h("div", { class: "row spread" }, h("h1", null, title), h("p", { class: "muted" }, sizeOf(model))),
  [...remarks, ...model.warnings].map((text) => notice(text, "warn")),
  board.element));
onRoute(({ params }) => board.select(params));
board.update({ model, monitors, incidents, history: histories.get("") });
