// A node's table: a row for each configuration of its parents, with credible intervals.
import { labelsOf } from "../lib/bins.js";
import { h, redraw } from "../lib/dom.js";
import { count, fixed, percent } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { createPager, createTable } from "../components/table.js";

const PAGE_SIZE = 9;
const STATES_AT_ONCE = 7;
const MOST_LIVE_CELLS = 2000;

function estimate(probability, lower, upper) {
  const along = (share) => `${100 * share}%`;
  return h("span", { class: "estimate" },
    percent(probability),
    h("span", { class: "meter" }, h("i", { style: { left: along(lower), width: along(upper - lower) } })),
    h("span", { class: "muted" }, `${fixed(100 * lower, 1)}–${fixed(100 * upper, 1)}`));
}

/** Many parents share one column, or they would push the states out of sight. */
function parentColumns(parents) {
  const each = parents.map((title, index) => ({ title, className: "given", value: (row) => row.parentStates[index] }));
  const lines = (_, row) => parents.map((name, index) => h("p", null, h("span", { class: "muted" }, name), ` ${row.parentStates[index]}`));
  return parents.length <= 2 ? each : [{ title: "Given", className: "given", value: (row) => row.parentStates.join(" "), show: lines }];
}

const weight = (row) => sum(row.counts);

function columnsOf({ parents }, states) {
  return [
    ...parentColumns(parents),
    ...states.map(([index, title]) => ({
      title, isNumber: true, className: "state", value: (row) => row.probabilities[index],
      data: (row) => [row.probabilities[index], row.lower[index], row.upper[index]],
      show: (value, row) => estimate(value, row.lower[index], row.upper[index]),
    })),
    { title: "Rows", hint: "The weight of the rows learned.", isNumber: true, value: weight, show: count },
    { title: "z", hint: "A diagnostic, which no alert uses.", isNumber: true, value: (row) => (row.monitor.rows > 0 ? row.monitor.z : null), show: (z) => fixed(z, 1) },
  ];
}

/** A state that the model does not have, as happens just after a refit, stays as it is. */
function inBrief(table, node, variables) {
  const [labelOfState, ...parents] = [node, ...table.parents].map((name) => {
    const variable = variables.find((other) => other.name === name);
    const labels = new Map(variable && labelsOf(variable).map((label, index) => [variable.states[index], label]));
    return (state) => labels.get(state) ?? state;
  });
  const configurations = table.configurations.map((row) => ({ ...row, parentStates: row.parentStates.map((state, index) => parents[index](state)) }));
  return { ...table, states: table.states.map(labelOfState), configurations };
}

/** A small table follows the stream. A large one is read in blocks, and again only on request. */
export function createNodeTable(node, source, onError) {
  const table = createTable({ what: "configurations", columns: [], key: (row) => JSON.stringify(row.parentStates), pageSize: PAGE_SIZE });
  const statePager = createPager("states", (step) => {
    statePage += step;
    draw();
  });
  const footer = h("div", { class: "row spread small muted" });
  const element = h("section", { class: "stack tight node-table" },
    h("div", { class: "row spread" }, h("h3", null, "Table, with 95% credible intervals"), table.filter),
    statePager.element, table.element, footer);
  let [reply, tokens, statePage, shape, rows, readAt] = [null, [""], 0, null, null, null];
  let [version, variables] = [null, []];
  const isLarge = () => reply.configurations.length * reply.states.length > MOST_LIVE_CELLS;

  function draw() {
    let states;
    [states, statePage] = statePager.show([...reply.states.entries()], statePage, STATES_AT_ONCE);
    const was = shape;
    shape = JSON.stringify([reply.parents, states]);
    // Most rows of a long table are seldom met, so the commonest come first.
    const isLong = reply.configurations.length > PAGE_SIZE;
    table.update(isLong ? reply.configurations.toSorted((a, b) => weight(b) - weight(a)) : reply.configurations, shape !== was && columnsOf(reply, states));
    const button = (text, wanted) => h("button", { "data-key": text, onclick: () => read(wanted).catch(onError) }, text);
    const isPart = tokens.length > 1 || reply.nextPageToken;
    redraw(footer, [tokens, reply.nextPageToken, isLarge() && readAt], () => !source.isLive
      ? isPart && "The report holds only the first configurations of this table."
      : (isLarge() || isPart) && [
        `${isPart ? `Block ${tokens.length} of a larger table, as` : "As"} of row ${count(readAt)}.`,
        h("span", { class: "row" }, button("Read again", tokens),
          tokens.length > 1 && button("Previous block", tokens.slice(0, -1)),
          reply.nextPageToken && button("Next block", [...tokens, reply.nextPageToken])),
      ]);
  }

  async function read(wanted) {
    [reply, tokens, readAt] = [inBrief(await source.table(node, wanted.at(-1)), node, variables), wanted, rows];
    draw();
  }

  async function update({ model }) {
    ({ rows, variables } = model);
    if (model.version !== version) await read([""]);
    else if (rows !== readAt && !isLarge()) await read(tokens);
    version = model.version;
  }

  return { element, update };
}
