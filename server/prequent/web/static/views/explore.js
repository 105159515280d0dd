// The explorer: linked plots of a model's retained rows.
import { dropdown, field } from "../components/controls.js";
import { empty, errorNotice, legend, notice } from "../components/parts.js";
import { conditionsOf, defaultColumns, rowsAround, rowsOfAlert } from "../explore/defaults.js";
import { sliceOf } from "../monitor/incidents.js";
import { choicesOf, createPanels } from "../explore/panels.js";
import { ROW_NUMBER, readRows } from "../explore/rows.js";
import { describeLevel, levelsOf } from "../explore/scales.js";
import { Selection } from "../explore/selection.js";
import { listAll } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { count, counted, percent, shorten } from "../lib/format.js";
import { createLatest } from "../lib/latest.js";
import { go, modelLink } from "../lib/router.js";

const SAMPLES = [1000, 5000, 10_000];
const LATEST = [1000, 10_000, 100_000];
const LISTED_ALERTS = 50;

export async function mount(root, context) {
  const { name, signal } = context;
  const wanted = context.params.get("alert");
  const alertsIn = (state) => listAll("ListAlerts", { parent: name, state }, "alerts", { signal });
  if (context.model.rows === "0") {
    replace(root, empty("No rows have come yet. They can be explored here as soon as some do."));
    await new Promise((resolve) => context.onModel((model) => model.rows > 0 && resolve()));
  }
  replace(root, empty("Reading the rows…"));
  const [{ header }, alerts] = await Promise.all([readRows({ model: name, endRow: 0 }, signal), alertsIn("")]);
  const isWanted = ({ id }) => id === wanted;
  const alert = wanted && (alerts.find(isWanted) ?? (await alertsIn("merged")).find(isWanted));
  if (header.retainedFrom !== header.retainedTo) return explore(root, context, { header, alerts, alert });
  replace(root, empty("This model retains no rows, so there are none to explore. Its retain_rows option says how many it keeps."));
}

function explore(root, context, { header, alerts, alert }) {
  const { name, signal } = context;
  const columns = header.columns.filter(({ kind }) => kind !== "other");
  const latest = createLatest(signal);
  const selection = new Selection(draw);
  const chosen = defaultColumns(context.model, columns, alert);
  const panels = createPanels({ columns, chosen, selection, signal, onChoose: () => load() });
  const view = { endRow: Number(header.retainedTo), span: alert ? "alert" : "all", mostRows: 5000, where: chosen.histogram[0] };
  const conditions = conditionsOf(alert, columns);
  const alertRows = () => rowsOfAlert(alert, view.endRow);
  let [table, isStale] = [null, true];

  const [summary, finder, problem] = [h("div", { class: "row spread", role: "status" }), h("div", { class: "row" }), h("div")];
  const newer = h("button", { hidden: true, onclick: () => ((view.endRow = Number(context.model.rows)), reload()) });
  const showNewer = () => {
    const rows = context.model.rows - view.endRow;
    Object.assign(newer, { hidden: rows <= 0, textContent: `Take in ${counted(rows, "newer row")}` });
  };
  context.onModel(showNewer);

  function range() {
    if (view.span === "alert") return rowsAround(alertRows());
    return { firstRow: view.span === "all" ? 0 : Math.max(view.endRow - view.span, 0), endRow: view.endRow };
  }

  const needed = () => new Set([...panels.names(), view.where, ...conditions.map(({ column }) => column)]);
  const isLoaded = () => !isStale && [...needed()].every((columnName) => table.columns.has(columnName));

  /** Reads the rows again only if they, or a column, are missing. */
  async function load() {
    if (!latest.isBusy && isLoaded()) return draw();
    const names = needed();
    names.delete(ROW_NUMBER);
    const request = { model: name, columns: names.size ? [...names] : [columns[0].name], mostRows: view.mostRows, ...range() };
    panels.element.setAttribute("aria-busy", true);
    await latest.run((stop) => readRows(request, stop), (read) => {
      const followsAlert = alert && (!table || selection.source === alert);
      const isOtherRange = isStale;
      [table, isStale] = [{ ...read, firstRow: request.firstRow }, false];
      replace(problem);
      selection.carryTo(table.rowNumbers);
      if (followsAlert) selectAlert();
      else if (isOtherRange) selection.clear();
      else draw();
    }, (error) => replace(problem, errorNotice(error)));
    panels.element.setAttribute("aria-busy", latest.isBusy);
  }

  function reload() {
    showNewer();
    isStale = true;
    load();
  }

  function selectAlert() {
    const { firstRow, endRow } = alertRows();
    const meets = (row) => conditions.every(({ column, codes }) => codes.has(table.columns.get(column).codes[row]));
    const isIn = (row) => firstRow <= table.rowNumbers[row] && table.rowNumbers[row] < endRow && meets(row);
    const slice = conditions.length ? ` where ${sliceOf({ where: conditions })}` : "";
    selection.choose(isIn, `alert ${alert.id}, rows ${count(firstRow)} to ${count(endRow - 1)}${slice}`, alert);
  }

  function draw() {
    const rows = table.rowNumbers.length;
    const { retainedFrom, retainedTo, rowsInRange } = table.header;
    panels.element.hidden = !rows;
    if (!rows) {
      const text = `These rows are no longer retained. The model has rows ${count(retainedFrom)} to ${count(retainedTo - 1)}.`;
      replace(finder);
      return replace(summary, h("p", null, text));
    }
    const first = Math.max(table.firstRow, retainedFrom);
    const shown = `Showing ${rows < rowsInRange ? `${count(rows)} of` : "all"} ${counted(rowsInRange, "row")}`;
    const selected = `${count(selection.count)} selected (${percent(selection.count / rows)})`;
    replace(summary,
      h("p", { class: "showing" }, h("strong", null, shown), ` (${count(first)} to ${count(first + Number(rowsInRange) - 1)}) · `,
        selection.description
          ? h("span", { title: selection.description }, h("strong", { class: "chosen" }, selected), `: ${selection.description}`)
          : "Click or drag in any plot to select rows in all. Shift adds to the selection."),
      h("div", { class: "row" },
        legend([{ label: "All rows", fill: "color-mix(in srgb, var(--muted) 42%, transparent)" }, { label: "Selected", fill: "var(--accent)" }]),
        h("button", { "data-key": "clear", disabled: !selection.description, onclick: () => selection.clear() }, "Clear")));
    if (latest.isBusy) return;
    if (!isLoaded()) return load(); // the last reading failed
    replace(finder, finderControls());
    panels.draw(table.columns);
  }

  /** The keyboard's way to any selection of states. */
  function finderControls() {
    const column = table.columns.get(view.where);
    const { labels, of } = levelsOf(column, Infinity);
    const what = labels.map((label) => describeLevel(column, label));
    const choose = (level) => (level < 0 ? selection.clear() : selection.choose((row) => of(row) === level, what[level]));
    return [
      dropdown("Select by column", choicesOf(columns), view.where, (columnName) => ((view.where = columnName), load())),
      dropdown("Select by state", [[-1, "State…"], ...labels.entries()], what.indexOf(selection.description), choose),
    ];
  }

  const retained = header.retainedTo - header.retainedFrom;
  const spans = [["all", "All retained"], ...LATEST.filter((rows) => rows < retained).map((rows) => [rows, `Latest ${count(rows)}`])];
  if (alert) spans.unshift(["alert", "Around the alert"]);
  const listed = new Set([...alerts.slice(-LISTED_ALERTS).reverse(), ...(alert ? [alert] : [])]);
  const alertChoices = [...listed].map((listedAlert) => [listedAlert.id, `${listedAlert.id}: ${shorten(listedAlert.node || "rows", 24)}, ${listedAlert.kind.replace("_", " ")}`]);
  const set = (key) => (value) => ((view[key] = value), reload());
  const tools = h("div", { class: "row tools" },
    field("Rows", dropdown("Rows", spans, view.span, set("span"))),
    field("Show at most", dropdown("Show at most", SAMPLES.map((rows) => [rows, count(rows)]), view.mostRows, set("mostRows"))),
    listed.size > 0 && field("Alert", dropdown("Alert", [[null, "None"], ...alertChoices], alert ? alert.id : null,
      (id) => go(modelLink(context.id, "explore", { alert: id })))),
    h("div", { class: "field" }, h("span", null, "Select where"), finder), newer);
  const about = alert
    ? notice([h("span", null, alert.summary), h("button", { onclick: () => table && selectAlert() }, "Select its rows")], "info row")
    : context.params.has("alert") && notice("The model has no such alert, so nothing is selected.", "warn");

  const page = h("div", { class: "stack explorer" }, tools, about, problem, h("div", { class: "card pinned" }, summary), panels.element);
  // Shift counts as a gesture begins, because it may be let go before a chart reports its brush.
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, (event) => (selection.isAdding = event.shiftKey), { capture: true, signal });
  }
  addEventListener("keydown", (event) => event.key === "Escape" && table && selection.clear(), { signal });
  replace(root, page);
  return load();
}
