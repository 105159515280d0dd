// The explorer: linked plots of a model's retained rows. The address holds every choice.
import { dropdown, field } from "../components/controls.js";
import { empty, errorNotice, legend, notice } from "../components/parts.js";
import { comparisonOf } from "../explore/alert_rows.js";
import { LATEST, SAMPLES, choicesIn, choose } from "../explore/choices.js";
import { clockText } from "../explore/clock.js";
import { columnsIn, describeClauses } from "../explore/conditions.js";
import { defaultChoices } from "../explore/defaults.js";
import { createFinder } from "../explore/finder.js";
import { createPanels } from "../explore/panels.js";
import { ROW_NUMBER, readRows } from "../explore/rows.js";
import { Selection } from "../explore/selection.js";
import { listAll } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { capitalized, count, counted, percent, shorten } from "../lib/format.js";
import { createLatest } from "../lib/latest.js";
import { poll } from "../lib/poll.js";
import { go, modelLink } from "../lib/router.js";

const LISTED_ALERTS = 50;
const RETRY_SECONDS = 3;
const HINT = matchMedia("(pointer: coarse)").matches
  ? "Tap any plot to select rows in all." : "Click or drag in any plot to select rows in all. Shift adds to the selection.";

export async function mount(root, context) {
  const { name, signal } = context;
  const alertsIn = (state) => listAll("ListAlerts", { parent: name, state }, "alerts", { signal });
  if (context.model.rows === "0") {
    replace(root, empty("No rows have come yet. They can be explored here as soon as some do."));
    await new Promise((resolve) => context.onModel((model) => model.rows > 0 && resolve()));
  }
  replace(root, empty("Reading the rows…"));
  const wanted = context.params.get("alert");
  const [{ header }, alerts] = await Promise.all([readRows({ model: name, endRow: 0 }, signal), alertsIn("")]);
  const isWanted = ({ id }) => id === wanted;
  const alert = wanted && (alerts.find(isWanted) ?? (await alertsIn("merged")).find(isWanted));
  if (header.retainedFrom !== header.retainedTo) return explore(root, context, { header, alerts, alert, wanted });
  replace(root, empty("This model retains no rows, so there are none to explore. Its retain_rows option says how many it keeps."));
}

function alertPicker(id, alerts, alert) {
  const listed = [...new Set([...alerts.slice(-LISTED_ALERTS).reverse(), ...(alert ? [alert] : [])])];
  const choices = listed.map((each) => [each.id, `${each.id}: ${shorten(each.node || "rows", 24)}, ${each.kind.replace("_", " ")}`]);
  const open = (chosen) => go(modelLink(id, "explore", { alert: chosen }));
  return listed.length > 0 && field("Alert", dropdown("Alert", [[null, "None"], ...choices], alert ? alert.id : null, open));
}

/** "Showing all 900 rows", and their numbers and times. */
function extentOf({ header: { retainedFrom, rowsInRange }, rowNumbers, firstRow, time }) {
  const first = Math.max(firstRow, retainedFrom);
  const times = time ? time.numbers.filter(Number.isFinite) : [];
  const when = times.length ? `${clockText(times[0])} to ${clockText(times.at(-1))} ${time.zone}, ` : "";
  const shown = `Showing ${rowNumbers.length < rowsInRange ? `${count(rowNumbers.length)} of` : "all"} ${counted(rowsInRange, "row")}`;
  const extent = ` (${when}rows ${count(first)} to ${count(first + Number(rowsInRange) - 1)})`;
  return h("span", { title: shown + extent }, h("strong", null, shown), extent);
}

function explore(root, context, { header, alerts, alert, wanted }) {
  const { name, signal, model: { options: { time: timeName } } } = context;
  const nodes = header.columns.filter(({ kind }) => kind !== "other");
  const columns = [...nodes, ...(timeName ? [{ name: timeName, kind: "time" }] : [])];
  const readable = new Set(header.columns.map((column) => column.name));
  const defaults = defaultChoices(context.model, nodes, alert);
  const latest = createLatest(signal);
  const selection = new Selection((clauses) => {
    const before = location.hash;
    choose({ select: clauses.length || alert ? clauses : null });
    if (location.hash === before) draw(); // which takes the brush away
  });
  const panels = createPanels({ columns, selection, signal, onChoose: choose });
  const finder = createFinder({ columns, selection, onChoose: choose });
  let [endRow, table, failure] = [Number(header.retainedTo), null, null];

  const chosenNow = () => choicesIn(context.params, defaults, columns, readable);
  const comparison = () => alert && comparisonOf(alert, readable, endRow);
  /** Until the user selects other rows, an alert's are compared with earlier ones. */
  const comparisonIn = (chosen) => !chosen.select && comparison();
  const clausesIn = (chosen) => chosen.select ?? (alert ? comparison().changed : []);
  const neededFor = (chosen) => new Set([...panels.names(chosen), chosen.where, ...columnsIn(clausesIn(chosen))]);

  function sampleFor({ rows, most }) {
    const range = rows === "alert" ? comparison().around : { firstRow: rows === "all" ? 0 : Math.max(endRow - rows, 0), endRow };
    return { ...range, mostRows: most };
  }

  const hasRows = (chosen) => table?.sample === JSON.stringify(sampleFor(chosen));
  const has = (chosen, names) => hasRows(chosen) && [...names].every((columnName) => table.columns.has(columnName));

  /** Reads the rows again only if they, or a column, are missing. */
  async function update() {
    if (context.params.get("alert") !== wanted) return context.remount();
    const chosen = chosenNow();
    const [sample, needed] = [sampleFor(chosen), neededFor(chosen)];
    if (has(chosen, needed)) {
      failure = null;
      return latest.run(async () => {}, draw, draw); // and no reading that is under way replaces them
    }
    const names = [...needed].filter((columnName) => columnName !== ROW_NUMBER && columnName !== timeName);
    const request = { model: name, columns: names.length ? names : [nodes[0].name], ...sample };
    const finish = (error) => ((failure = error), draw());
    const reading = latest.run((stop) => readRows(request, stop, timeName), (read) => {
      table = { ...read, firstRow: sample.firstRow, sample: JSON.stringify(sample) };
      finish(null);
    }, finish);
    draw();
    await reading;
  }

  const [summary, problems] = [h("div", { class: "row spread", role: "status" }), h("div", { class: "stack tight" })];
  const [ranges, about] = [h("div", { class: "ranges" }), h("div")];
  const newer = h("button", { hidden: true, onclick: () => ((endRow = Number(context.model.rows)), showNewer(), update()) });
  function showNewer() {
    const rows = context.model.rows - endRow;
    Object.assign(newer, { hidden: rows <= 0, textContent: `Take in ${counted(rows, "newer row")}` });
  }
  const dragging = h("input", { type: "checkbox", onchange: () => panels.element.classList.toggle("dragging", dragging.checked) });
  const dragSwitch = h("label", { class: "row for-touch" }, dragging, "Drag to select");

  function selected(isComparing) {
    if (!selection.clauses.length) return h("span", null, HINT);
    const description = describeClauses(selection.clauses, table.columns);
    const tally = isComparing
      ? `${count(selection.count)} changed, against ${count(selection.baseCount)} earlier`
      : `${count(selection.count)} selected (${percent(selection.count / table.rowNumbers.length)})`;
    return h("span", { title: description }, h("strong", { class: "chosen" }, tally), `: ${description}`);
  }

  function showSummary(isComparing) {
    const [base, chosen] = [selection.names.base, selection.names.selected].map(capitalized);
    replace(summary, h("p", { class: "showing" }, extentOf(table), selected(isComparing)), h("div", { class: "row" },
      legend([{ label: base, fill: "color-mix(in srgb, var(--muted) 42%, transparent)" }, { label: chosen, fill: "var(--accent)" }]), dragSwitch,
      h("button", { "data-key": "clear", disabled: !selection.clauses.length, onclick: () => selection.choose() }, "Clear")));
  }

  function showTools({ rows, most, select }) {
    const latestRows = LATEST.filter((size) => size < header.retainedTo - header.retainedFrom || size === rows);
    const spans = [...(alert ? [["alert", "Around the alert"]] : []), ["all", "All retained"], ...latestRows.map((size) => [size, `Latest ${count(size)}`])];
    redraw(ranges, [rows, most], () => [
      field("Rows", dropdown("Rows", spans, rows, (span) => choose({ rows: span }))),
      field("Show at most", dropdown("Show at most", SAMPLES.map((size) => [size, count(size)]), most, (size) => choose({ most: size }))),
    ]);
    const compare = h("button", { onclick: () => choose({ select: null }) }, "Compare its rows with earlier ones");
    redraw(about, !select, () => (alert
      ? notice([h("span", null, alert.summary), select && compare], "info row")
      : wanted !== null && notice("The model has no such alert, so nothing is selected.", "warn")));
  }

  function draw() {
    const chosen = chosenNow();
    const compared = comparisonIn(chosen);
    const isRead = has(chosen, columnsIn(clausesIn(chosen)));
    const isGone = isRead && !table.rowNumbers.length;
    const loaded = isRead && !isGone ? table.columns : null;
    const waiting = failure ? "These rows could not be read." : "Reading the rows…";
    if (loaded) {
      selection.take(table, clausesIn(chosen), compared?.earlier);
      showSummary(Boolean(compared));
    } else {
      const { retainedFrom, retainedTo } = table?.header ?? header;
      replace(summary, h("p", { class: "showing" }, isGone ? `These rows are no longer retained. The model has rows ${count(retainedFrom)} to ${count(retainedTo - 1)}.` : waiting));
    }
    const remarks = [
      chosen.unusable.length > 0 && `This address has choices that do not fit the model's columns, and they are left out: ${chosen.unusable.join(", ")}.`,
      loaded && compared && compared.shortfall(table.header, selection),
    ].filter(Boolean);
    problems.hidden = !failure && !remarks.length;
    redraw(problems, [failure?.message, remarks], () => [failure && errorNotice(failure), remarks.map((text) => notice(text, "warn"))]);
    showTools(chosen);
    finder.show(chosen.where, loaded?.get(chosen.where));
    panels.element.hidden = isGone;
    panels.draw(chosen, loaded, waiting);
  }

  // Shift counts as a gesture begins, because it may be let go before a chart reports its brush.
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, (event) => (selection.isAdding = event.shiftKey), { capture: true, signal });
  }
  addEventListener("keydown", (event) => event.key === "Escape" && selection.clauses.length > 0 && selection.choose(), { signal });
  // A chart that hears of a touch keeps the page from scrolling. It still hears of a tap, as a click.
  panels.element.addEventListener("touchstart", (event) => dragging.checked || event.stopPropagation(), { capture: true, passive: true });
  const retry = () => failure?.code === "unavailable" && !latest.isBusy && update();
  addEventListener("online", retry, { signal });
  poll(retry, { seconds: RETRY_SECONDS, signal, onError: console.error });
  context.onModel(showNewer);
  context.onParams(update);
  const tools = h("div", { class: "row tools" }, ranges, alertPicker(context.id, alerts, alert),
    h("div", { class: "field finder" }, h("span", null, "Select where"), finder.element), newer);
  replace(root, h("div", { class: "stack explorer" }, tools, about, problems, h("div", { class: "card pinned" }, summary), panels.element));
  return update();
}
