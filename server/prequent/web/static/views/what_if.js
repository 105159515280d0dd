// What if: observe or set states, and see every other node move.
import { chip, segmented } from "../components/controls.js";
import { createGraph } from "../components/graph.js";
import { card, empty, errorNotice, legend, notice } from "../components/parts.js";
import { h, redraw, replace } from "../lib/dom.js";
import { compact, count, counted, percent } from "../lib/format.js";
import { createLatest } from "../lib/latest.js";
import { sum } from "../lib/numbers.js";
import { poll } from "../lib/poll.js";
import { currentRoute, setParams } from "../lib/router.js";
import { VISIBLE_CHANGE, chance, createNodeCard, points } from "../what_if/node_card.js";
import { distributions, logChance, scenarioIn, toText } from "../what_if/scenario.js";

const REFRESH_SECONDS = 3;
const MOVERS = 8;
const LONG_LABEL = 11;
const MARKED_MOVE = 0.05;
const FEW_EFFECTIVE_ROWS = 100;
const MODES = [["observe", "Observe"], ["set", "Intervene"]];
const HINTS = {
  observe: "Click a state to observe it. That is news about its causes as well as its effects.",
  set: "Click a state to set it from outside. That cuts it from its causes, so only its effects move.",
};

const modeIn = (params) => (params.get("mode") === "set" ? "set" : "observe");
const evidenceText = (log) => (log > Math.log(0.001) ? percent(Math.exp(log)) : log > Math.log(1e-12) ? `1 in ${compact(Math.exp(-log))}` : `about 1e${Math.round(log / Math.LN10)}`);

export async function mount(root, context) {
  const { name, signal } = context;
  const latest = createLatest(signal);
  let [scenario, isMistyped, mode] = [new Map(), false, "observe"];
  let [cards, variablesKey, questionKey] = [new Map(), null, null];
  let [prior, answer, failure] = [null, null, null];
  let [updates, priorAt] = [0, null];

  const [modes, chips, status] = [h("div"), h("div", { class: "row chips" }), h("div", { class: "stack tight", role: "status" })];
  const [grid, movers] = [h("div", { class: "node-cards" }), h("div", { class: "movers" })];
  const search = h("input", { type: "search", placeholder: "Filter nodes", "aria-label": "Filter nodes", oninput: show });
  const onlyMoved = h("input", { type: "checkbox", onchange: show });
  const [tally, nothing] = [h("span", { class: "muted small" }), empty("No node matches.")];
  const clear = h("button", { onclick: () => change((next) => next.clear()) }, "Clear");
  const graph = createGraph({ label: "The graph, shaded by how far each node moved", onNodeClick: goTo });

  const labelOf = (node, state) => cards.get(node)?.labels[cards.get(node).states.indexOf(state)] ?? state;
  const describe = (node, given) => `${given.mode === "set" ? `set ${node} to` : `${node} is`} ${labelOf(node, given.state)}`;
  const lostChoices = () => [...scenario].filter(([, { lost }]) => lost);

  function goTo(node) {
    const { element } = cards.get(node);
    if (element.hidden) [search.value, onlyMoved.checked] = ["", false];
    show();
    element.scrollIntoView({ block: "center" });
    element.focus({ preventScroll: true });
  }

  function pick(node, state, event) {
    const wanted = event.shiftKey ? "set" : modeIn(currentRoute().params); // the address may be a click ahead
    change((next) => (next.get(node)?.state === state && next.get(node).mode === wanted ? next.delete(node) : next.set(node, { mode: wanted, state })));
    graph.reveal(node);
  }

  /** Each change is a step that Back undoes. It starts from the address, which may be a click ahead of the page. */
  function change(edit) {
    const next = scenarioIn(currentRoute().params, context.model.variables) ?? new Map();
    edit(next);
    setParams({ given: toText(next) });
  }

  function takeAddress() {
    const found = scenarioIn(context.params, context.model.variables);
    [scenario, isMistyped, mode] = [found ?? new Map(), !found, modeIn(context.params)];
    const key = toText(scenario) + variablesKey;
    const asking = key !== questionKey && ask();
    if (asking) grid.setAttribute("aria-busy", true);
    questionKey = key;
    show();
    return asking;
  }

  function ask() {
    // An answer without a lost choice would be to another question.
    const asked = lostChoices().length ? new Map() : scenario;
    async function read(stop) {
      if (priorAt !== updates) [priorAt, prior] = [updates, await distributions(name, new Map(), stop)];
      if (!asked.size) return { ...prior, log: null, asked };
      const [found, log] = await Promise.all([distributions(name, asked, stop), logChance(name, asked, stop)]);
      return { ...found, log, asked };
    }
    function finish(found, error) {
      [answer, failure] = [found, error];
      if (error?.code === "invalid_argument" || error?.code === "not_found") context.refresh(); // it may have been refitted
      grid.setAttribute("aria-busy", false);
      show();
    }
    return latest.run(read, (found) => finish(found, null), (error) => finish(null, error));
  }

  /** A reply from just before or after a refit has other states than the cards, and is not shown. */
  function figuresOf({ name: node, states }) {
    const isCurrent = (distribution) => distribution?.nodes[0].states.length === states.length && distribution.nodes[0].states.every((state, i) => state === states[i]);
    const [before, now] = [prior, answer].map((reply) => reply?.byName.get(node)).map((reply) => (isCurrent(reply) ? reply : undefined));
    const given = scenario.get(node)?.lost ? undefined : scenario.get(node);
    const changes = before && now && !given ? now.probabilities.map((share, code) => share - before.probabilities[code]) : [0];
    return {
      node, given, prior: before?.probabilities, posterior: now?.probabilities, errors: now?.standardErrors,
      moved: sum(changes.filter((delta) => delta > 0)), risen: changes.indexOf(Math.max(...changes)),
    };
  }

  function lostNotice([node, { mode: was, state, lost: { hasNode, heirs } }]) {
    const why = !hasNode ? `The model no longer has the node ${node}.`
      : heirs.length ? `The model's bins for ${node} have changed, and ${state} is no longer one of them.` : `${node} no longer has the state ${state}.`;
    const take = (heir) => h("button", { onclick: () => change((next) => next.set(node, { mode: was, state: heir })) }, `Take ${labelOf(node, heir)}`);
    return notice([h("span", null, `${why} Until you settle this, the figures are those before any choice.`), heirs.map(take),
      h("button", { onclick: () => change((next) => next.delete(node)) }, "Leave it out")], "warn row");
  }

  function statusLine() {
    if (lostChoices().length) return lostChoices().map(lostNotice);
    if (isMistyped) return notice("The choices in this address are cut short or mistyped, so none of them is applied.", "warn");
    if (failure?.reason === "IMPOSSIBLE_EVIDENCE") {
      return notice("This cannot happen: the model gives it a probability of zero. Remove or change one of the choices.", "bad");
    }
    if (failure) return errorNotice(failure);
    const likelihood = typeof answer?.log === "number" ? `The evidence has a probability of ${evidenceText(answer.log)}. ` : "";
    const rows = answer?.effectiveRows ?? prior?.effectiveRows;
    const recent = answer?.recentRows ? `This describes the last ${counted(answer.recentRows, "row")}. ` : "";
    if (rows === undefined) return notice(answer ? `${likelihood}${recent}${HINTS[mode]}` : "Working it out…");
    const caution = rows < FEW_EFFECTIVE_ROWS ? "That is too few to trust." : "Small moves may be noise.";
    return notice(`${likelihood}${recent}Approximate: the network is too dense for an exact answer, so this is from a sample worth ${counted(rows, "row")}. ${caution}`, "warn");
  }

  function mover({ node, risen, prior: before, posterior: now }) {
    const label = cards.get(node).labels[risen];
    return h("button", { class: "mover", "data-key": node, onclick: () => (goTo(node), graph.reveal(node)) },
      h("span", { class: "label", title: `${node} = ${label}` }, h("strong", null, node), ` = ${label}`),
      h("span", { class: "muted" }, `${chance(before[risen])} → ${chance(now[risen])}`),
      h("span", { class: "shift" }, points(now[risen] - before[risen])));
  }

  function graphNode({ node, given, moved }) {
    const chosen = given?.mode === "set" ? "var(--set)" : "var(--accent)";
    if (given) return { name: node, fill: chosen, mark: chosen, ink: "var(--on-accent)", prominent: true };
    const fill = `color-mix(in srgb, var(--moved) ${Math.round(65 * Math.sqrt(moved))}%, var(--surface))`;
    return { name: node, fill, mark: moved >= MARKED_MOVE ? "var(--moved)" : undefined, title: `${node}: moved by ${percent(moved)}` };
  }

  function show() {
    const all = context.model.variables.map(figuresOf);
    const wanted = search.value.trim().toLowerCase();
    let visible = 0;
    for (const figures of all) {
      const nodeCard = cards.get(figures.node);
      const isStill = onlyMoved.checked && scenario.size > 0 && !figures.given && figures.moved < VISIBLE_CHANGE;
      nodeCard.element.hidden = isStill || !figures.node.toLowerCase().includes(wanted);
      if (nodeCard.element.hidden) continue;
      nodeCard.show(figures);
      visible += 1;
    }
    nothing.hidden = visible > 0;
    tally.textContent = visible < all.length ? `${count(visible)} of ${counted(all.length, "node")}` : counted(all.length, "node");
    clear.disabled = !scenario.size;
    redraw(modes, mode, () => segmented("What a click does", MODES, mode, (choice) => setParams({ mode: choice === "set" ? choice : null }, { inPlace: true })));
    redraw(chips, [...scenario], () => [...scenario].map(([node, given]) =>
      chip(describe(node, given), () => change((next) => next.delete(node)), given.lost ? "lost" : given.mode)));
    redraw(status, [lostChoices(), isMistyped, failure?.message, answer?.log, answer?.effectiveRows, answer?.recentRows, !answer, mode], statusLine);
    const most = all.filter(({ moved }) => moved >= VISIBLE_CHANGE).sort((a, b) => b.moved - a.moved).slice(0, MOVERS);
    const still = failure || lostChoices().length ? "There is no answer." : answer?.asked.size ? "No other node moves." : "Choose a state, and the nodes that move most will be listed here.";
    redraw(movers, [most, still], () => (most.length ? most.map(mover) : h("p", { class: "muted" }, still)));
    const isCut = ({ child }) => scenario.get(child)?.mode === "set" && !scenario.get(child).lost;
    const edges = context.model.graph.edges.map((edge) => (isCut(edge) ? { ...edge, dashed: true, opacity: 0.45, title: "Cut by the intervention" } : edge));
    graph.update({ nodes: all.map(graphNode), edges, focus: [...scenario.keys()].findLast((node) => cards.has(node)) });
  }

  function takeModel({ variables }) {
    updates += 1;
    if (variablesKey === JSON.stringify(variables)) return;
    variablesKey = JSON.stringify(variables);
    cards = new Map(variables.map((variable) => [variable.name, createNodeCard(variable, (state, event) => pick(variable.name, state, event))]));
    replace(grid, [...cards.values()].map(({ element }) => element));
    const wordy = [...cards.values()].filter(({ labels }) => labels.some((label) => label.length > LONG_LABEL));
    grid.classList.toggle("roomy", wordy.length > cards.size / 3);
    return takeAddress();
  }

  const key = legend([{ label: "Observed", fill: "var(--accent)" }, { label: "Set", fill: "var(--set)" }, { label: "Moved", fill: "var(--moved)" }]);
  const filters = h("div", { class: "row" }, search, h("label", { class: "row" }, onlyMoved, "Only those that moved"), tally,
    h("span", { class: "muted small prior-key" }, h("b"), "Before any choice"));
  replace(root, h("div", { class: "stack what-if" },
    h("div", { class: "card pinned stack tight" }, h("div", { class: "scenario" }, modes, chips, clear), status),
    h("div", { class: "split" },
      h("div", { class: "stack tight" }, filters, grid, nothing),
      h("div", { class: "stack side" }, card({ title: "Graph", tools: key }, graph.element), card({ title: "Moved most" }, movers)))));
  context.onModel(takeModel);
  context.onParams(takeAddress);
  await takeModel(context.model);
  const isDue = () => !latest.isBusy && (priorAt !== updates || failure?.code === "unavailable");
  poll(() => isDue() && ask(), { seconds: REFRESH_SECONDS, signal, onError: console.error });
}
