// The fields for a model's metrics, dimensions and edges, for a new model and for a live one.
import { chip, segmented } from "../components/controls.js";
import { h, replace } from "../lib/dom.js";

const MOST_SUGGESTED_STATES = 50;
let lists = 0;

/** A text field that suggests, and takes any other text too. Gives `element`, `input` and `suggest(texts)`. */
function createSuggesting(label, placeholder, onTake) {
  const list = h("datalist", { id: `suggestions-${++lists}` });
  const input = h("input", {
    list: list.id, "aria-label": label, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    // Picking a suggestion types nothing.
    oninput: (event) => (event.inputType ?? "insertReplacementText") === "insertReplacementText" && onTake(true),
    onkeydown(event) {
      if (event.key !== "Enter" || !input.value) return;
      event.preventDefault();
      onTake(false);
    },
  });
  return { element: [input, list], input, suggest: (texts) => replace(list, texts.map((value) => h("option", { value }))) };
}

const part = (title, hint, ...content) =>
  h("div", { class: "stack tight", role: "group", "aria-label": title }, h("p", null, h("strong", null, title), " ", h("span", { class: "muted" }, hint)), content);

/** Names as chips. What has been typed counts, whether or not it was added. */
function createNames(noun, placeholder, first) {
  let names = [...first];
  const [entry, chips] = [createSuggesting(`Add a ${noun}`, placeholder, add), h("div", { class: "row chosen-list" })];
  const value = () => [...new Set([...names, entry.input.value.trim()].filter(Boolean))];
  function add() {
    [names, entry.input.value] = [value(), ""];
    show();
  }
  function show() {
    replace(chips, names.map((name) => chip(name, () => ((names = names.filter((other) => other !== name)), show()))));
  }
  show();
  const adder = h("button", { type: "button", "aria-label": `Add the ${noun}`, onclick: add }, "Add");
  return { element: [chips, h("div", { class: "entry" }, entry.element, adder)], suggest: entry.suggest, value };
}

/** `value()` is null if the edges are to be learned. */
function createEdges(first, learned) {
  let [edges, isGiven] = [[...(first ?? learned)], first !== null];
  const chips = h("div", { class: "row chosen-list" });
  const from = createSuggesting("Edge from", "Cause", () => to.input.focus());
  const to = createSuggesting("Edge to", "Effect", add);
  const none = h("p", { class: "muted small" }, "No edges: each column is watched by itself.");
  const editor = h("div", { class: "stack tight" }, chips, none,
    h("div", { class: "entry" }, from.element, "→", to.element, h("button", { type: "button", "aria-label": "Add the edge", onclick: add }, "Add")));
  function withTyped() {
    const [parent, child] = [from.input.value.trim(), to.input.value.trim()];
    const isNew = parent && child && !edges.some((edge) => edge.parent === parent && edge.child === child);
    return isNew ? [...edges, { parent, child }] : edges;
  }
  function add() {
    const unfilled = [from, to].find(({ input }) => !input.value.trim());
    if (!unfilled) [edges, from.input.value, to.input.value] = [withTyped(), "", ""];
    (unfilled ?? from).input.focus();
    show();
  }
  function show() {
    [editor.hidden, none.hidden] = [!isGiven, edges.length > 0];
    replace(chips, edges.map((edge) => chip(`${edge.parent} → ${edge.child}`, () => ((edges = edges.filter((other) => other !== edge)), show()))));
  }
  show();
  const how = segmented("Where the edges come from", [[false, "Learned"], [true, "Given"]], isGiven, (choice) => ((isGiven = choice), show()));
  return {
    element: [h("div", null, how), editor],
    suggest: (parents, children) => (from.suggest(parents), to.suggest(children)),
    value: () => (isGiven ? withTyped() : null),
  };
}

function metricsOf({ name, kind, states }) {
  if (kind === "number") return [name];
  const values = kind === "category" ? states.filter((state, code) => code < states.length - 1 || !/^other\**$/.test(state)) : states;
  return values.slice(0, MOST_SUGGESTED_STATES).map((state) => `${name}=${state}`);
}

/**
 * `first` and `value()` are { metrics, dimensions, edges }. `learned` are the edges to begin from.
 * `describe({ variables, ignored, time }, hasOwnEdges)` says which columns to suggest.
 */
export function createChoicesForm(first, learned = []) {
  const metrics = createNames("metric", "Such as status=failed, or amount", first.metrics);
  const dimensions = createNames("dimension", "Such as country", first.dimensions);
  const edges = createEdges(first.edges, learned);
  const edgePart = part("Edges", "Which column depends on which.", edges.element);
  const element = h("div", { class: "choices-form" },
    part("Metrics", "What matters. Severity follows the harm to these.", metrics.element),
    part("Dimensions", "Columns to slice by. Their own mix never alerts.", dimensions.element),
    edgePart);

  function describe({ variables, ignored, time }, hasOwnEdges) {
    const columns = variables.filter(({ kind }) => kind !== "context");
    const names = (some) => some.map(({ name }) => name);
    metrics.suggest(columns.flatMap(metricsOf));
    dimensions.suggest([...names(columns.filter(({ kind }) => kind !== "number")), ...Object.keys(ignored).filter((name) => name !== time)]);
    edges.suggest(names(variables), names(columns));
    edgePart.hidden = hasOwnEdges;
  }

  // A chip is a button, which would submit the form around it.
  element.addEventListener("click", (event) => event.target.closest(".chip") && event.preventDefault(), { capture: true });
  return { element, describe, value: () => ({ metrics: metrics.value(), dimensions: dimensions.value(), edges: edgePart.hidden ? null : edges.value() }) };
}
