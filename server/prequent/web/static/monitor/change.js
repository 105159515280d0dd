// Before against after: how often each state came on each side of an alert's change.
// An alert whose rows had gone before they could be counted shows only its summary.
import { h, redraw } from "../lib/dom.js";
import { count, counted, fixed, percent, shorten, time } from "../lib/format.js";
import { ascending, sum } from "../lib/numbers.js";
import { color, createChart, markup } from "../components/chart.js";
import { errorNotice, notice } from "../components/parts.js";
import { sliceOf } from "./incidents.js";

const MOST_STATES = 8;
const LONGEST_CHOICE = 45;
const Z = 1.96;

/** Wilson's 95% interval. */
function interval(hits, rows) {
  const middle = (hits + Z ** 2 / 2) / (rows + Z ** 2);
  const half = (Z * Math.sqrt((hits * (rows - hits)) / rows + Z ** 2 / 4)) / (rows + Z ** 2);
  return [middle - half, middle + half];
}

/** The views of a change, with the one that best shows the alert's kind first. */
function choices(change, kind) {
  const view = (title, { before, after }, states = change.states) =>
    ({ title, states, before: before.map(Number), after: after.map(Number) });
  const given = (configuration) => change.parents.map((parent, index) => `${parent} is ${configuration.parentStates[index]}`).join(" and ");
  const byParents = change.parents.length ? change.configurations.map((configuration) => view(`Where ${given(configuration)}`, configuration)) : [];
  const overall = view(change.where.length ? "In all rows of the slice" : "In all rows", change.overall);
  if (!change.node) return sum([...overall.before, ...overall.after]) ? [overall] : [];
  const blanks = view("Blank or not", {
    before: [change.blankBefore, sum(overall.before)], after: [change.blankAfter, sum(overall.after)],
  }, ["blank", "filled"]);
  const hasBlanks = change.blankBefore > 0 || change.blankAfter > 0;
  const all = ["mechanism", "misfit", "recording"].includes(kind) ? [...byParents, overall] : [overall, ...byParents];
  if (hasBlanks) all.splice(kind === "missing" ? 0 : all.length, 0, blanks);
  return all.filter(({ before, after }) => sum(before) && sum(after));
}

export function barChart({ states, before, after }, later = "After") {
  const rows = { before: sum(before), after: sum(after) };
  const moved = (state) => Math.abs(after[state] / rows.after - before[state] / rows.before);
  const seen = [...states.keys()].filter((state) => before[state] + after[state] > 0);
  const shown = ascending(seen.toSorted((a, b) => moved(b) - moved(a)).slice(0, MOST_STATES));
  const y = [...shown.keys()];
  const side = (name, counts, all, fill) => {
    const x = shown.map((state) => counts[state] / all);
    const bounds = shown.map((state) => interval(counts[state], all));
    return {
      type: "bar", orientation: "h", name: `${name} (${counted(all, "row")})`, x, y, marker: { color: fill },
      error_x: {
        array: bounds.map(([, upper], i) => upper - x[i]), arrayminus: bounds.map(([lower], i) => x[i] - lower),
        color: color("text", 0.6), thickness: 1, width: 3,
      },
      hovertext: shown.map((state) => `${states[state]}: ${count(counts[state])} of ${counted(all, "row")}`),
      hovertemplate: markup`%{hovertext}<extra></extra>`,
      bounds,
    };
  };
  const traces = [side("Before", before, rows.before, color("line")), side(later, after, rows.after, color("changed"))];
  const annotations = traces.flatMap(({ x, bounds }, isAfter) => x.map((share, i) => ({
    x: bounds[i][1], y: i + (isAfter ? 0.19 : -0.19), text: percent(share), showarrow: false, xanchor: "left", xshift: 3,
    font: { color: color(isAfter ? "text" : "muted") },
  })));
  const reach = Math.max(...annotations.map(({ x }) => x));
  const layout = {
    annotations, showlegend: true, bargap: 0.24, dragmode: false,
    legend: { itemclick: false, itemdoubleclick: false },
    xaxis: { visible: false, range: [0, 1.3 * reach], fixedrange: true },
    yaxis: {
      tickvals: y, ticktext: shown.map((state) => shorten(states[state], 22)), range: [y.length - 0.5, -0.5],
      fixedrange: true, showgrid: false, zeroline: false, ticklabelstandoff: 6, tickfont: { color: color("text") },
    },
  };
  return { traces, layout, shown: shown.length, seen: seen.length };
}

/** Rows a minute on each side, or just rows if their times are unknown. */
function volumeChart({ before: [before], after: [after] }, { firstTime, time: changedTime, endTime }) {
  const minutes = (from, to) => (from && to ? (Date.parse(to) - Date.parse(from)) / 60_000 : 0);
  const spans = [minutes(firstTime, changedTime), minutes(changedTime, endTime)];
  const isRate = spans.every((span) => span > 0);
  const x = [before, after].map((rows, side) => (isRate ? rows / spans[side] : rows));
  const annotations = x.map((value, y) => ({
    x: value, y, text: isRate ? `${fixed(value, 1)} a minute` : counted(value, "row"), showarrow: false, xanchor: "left", xshift: 3,
  }));
  const traces = [{
    type: "bar", orientation: "h", x, y: [0, 1], marker: { color: [color("line"), color("changed")] },
    hovertext: [before, after].map((rows) => counted(rows, "row")), hovertemplate: markup`%{hovertext}<extra></extra>`,
  }];
  const layout = {
    annotations, showlegend: false, dragmode: false,
    xaxis: { visible: false, range: [0, 1.6 * Math.max(...x)], fixedrange: true },
    yaxis: { tickvals: [0, 1], ticktext: ["Before", "After"], range: [1.5, -0.5], fixedrange: true, showgrid: false, zeroline: false },
  };
  return { traces, layout, shown: 2, seen: 2 };
}

/** `update(alert, rows)` reads the change again only if the alert was revised, or "after" can have grown. */
export function createChange(title, source, signal) {
  const chart = createChart({ label: "Shares of rows, before against after", height: 150, signal });
  const picker = h("select", { "aria-label": "Rows to compare", onchange: draw });
  const [caption, message] = [h("p", { class: "muted small" }), h("div")];
  const body = h("div", { class: "stack tight", hidden: true }, picker, chart.element, caption);
  const element = h("section", { class: "stack tight change" }, h("h3", null, title), message, body);
  let [asked, change, views, isGrowing] = [null, null, [], false];
  let offset = 0;

  function draw() {
    const view = views[picker.selectedIndex];
    const { traces, layout, shown, seen } = change.node ? barChart(view) : volumeChart(view, change);
    const span = (from, to) => `${count(from)}–${count(to - 1)}`;
    caption.textContent = [
      picker.value.length > LONGEST_CHOICE && `${picker.value}.`,
      change.node && change.time && `The change is at ${time(change.time, offset)}.`,
      change.node && `Rows ${span(change.firstRow, change.row)} against ${span(change.row, change.endRow)}, with 95% intervals.`,
      !change.node && change.time && `From ${time(change.firstTime, offset)}, against ${time(change.time, offset)} to ${time(change.endTime, offset)}.`,
      change.where.length > 0 && `Only where ${sliceOf(change)}.`,
      seen > shown && `These ${shown} of ${count(seen)} states moved most.`,
    ].filter(Boolean).join(" ");
    chart.element.style.height = `${50 + 46 * shown}px`;
    chart.draw(traces, layout);
  }

  function say(text, build = () => notice(text)) {
    body.hidden = Boolean(text);
    message.hidden = !text;
    redraw(message, text, build);
  }

  async function update(alert, rows) {
    const key = `${alert.id} ${alert.revision}`;
    if (key === asked?.key && (!isGrowing || rows === asked.rows)) return;
    const thisRead = (asked = { key, rows });
    isGrowing = false;
    try {
      const reply = await source.change(alert);
      if (thisRead !== asked) return;
      isGrowing = Number(reply.endRow) >= Number(rows);
      offset = alert.changedUtcOffsetSeconds;
      [change, views] = [reply, choices(reply, alert.kind)];
      if (!views.length) return say("No retained rows show this node on both sides of the change, so only the summary is left.");
      const titles = views.map((view) => view.title);
      const chosen = picker.selectedIndex > 0 && picker.value;
      redraw(picker, titles, () => titles.map((text) => h("option", { selected: text === chosen }, text)));
      say("");
      draw();
    } catch (error) {
      if (signal.aborted || thisRead !== asked) return;
      if (error.code === "unavailable") asked = null;
      else if (error.code === "invalid_argument") say(`Only the summary is left: ${error.message}.`);
      else say(error.message, () => errorNotice(error));
    }
  }

  return { element, update };
}
