// The form that starts a search, a bootstrap or EM.
// Required and forbidden edges, tiers and structure priors are only in the clients and the command line.
import { dropdown, field, segmented } from "../components/controls.js";
import { confirmed, errorNotice } from "../components/parts.js";
import { call } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";

const KINDS = [["search", "Search"], ["bootstrap", "Bootstrap"], ["em", "EM"]];
const ABOUT = {
  search: "Looks for the graph that best fits the retained rows. Nothing changes until you apply it.",
  bootstrap: "Searches again on resampled rows, to say how sure each edge is.",
  em: "Fits the tables to the retained rows, for when many cells are blank or a variable is hidden.",
};

export const mayReplaceTables = () => confirmed({
  title: "Replace the model's tables?", action: "Fit and replace",
  text: "The tables will be fitted to the retained rows. Rows that are no longer retained will no longer count.",
});

/** What is typed is read as JSON, unless the option takes text or it is not JSON. */
function optionValue({ type }, text) {
  try {
    return /^str\b/.test(type) ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

export function createStartForm({ name, plugins, onStarted }) {
  const choice = { kind: "search", search: "auto", score: "" };
  const [fields, problem] = [h("div", { class: "stack tight" }), h("div")];
  const submit = h("button", { class: "primary", type: "submit" }, "Start");
  const number = (attributes) => h("input", { type: "number", ...attributes });
  const inputs = {
    bootstrap: number({ min: 1, value: 100, required: true }),
    blockRows: number({ min: 1, placeholder: 1 }),
    maxParents: number({ min: 0, max: 30, placeholder: "Any" }),
    timeLimit: number({ min: 1, placeholder: 600 }),
    seed: number({ min: 0, placeholder: 0 }),
    maxPasses: number({ min: 1, max: 10_000, placeholder: 100 }),
  };
  const replaces = h("input", { type: "checkbox" });
  const more = h("details");
  let options = [];

  const named = (kind) => plugins.filter((plugin) => plugin.kind === kind && plugin.name !== "given");
  const chosen = (kind) => named(kind).find((plugin) => plugin.name === choice[kind]);
  const choose = (key) => (value) => ((choice[key] = value), show());
  const grid = (...children) => h("div", { class: "fields" }, children);

  function searchFields() {
    const choices = (kind) => named(kind).map((plugin) => [plugin.name, plugin.name]);
    options = [chosen("search"), chosen("score")].flatMap((plugin) => plugin?.options ?? [])
      .map((option) => ({ option, input: h("input", { placeholder: option.default }) }));
    replace(more, h("summary", null, "More options"), grid(
      field("Most parents", inputs.maxParents), field("Time limit (s)", inputs.timeLimit), field("Seed", inputs.seed),
      options.map(({ option, input }) => field(option.name, input))));
    return [
      grid(field("Method", dropdown("Method", choices("search"), choice.search, choose("search"))),
        field("Score", dropdown("Score", [["", "Default"], ...choices("score")], choice.score, choose("score"))),
        choice.kind === "bootstrap" && [field("Resamples", inputs.bootstrap), field("Rows in a block", inputs.blockRows)]),
      h("p", { class: "muted small" }, chosen("search")?.summary.split("`").map((text, i) => (i % 2 ? h("code", null, text) : text))), more,
    ];
  }

  function show() {
    replace(problem);
    replace(fields, h("p", { class: "muted" }, ABOUT[choice.kind]), choice.kind !== "em" ? searchFields() : [
      grid(field("Most passes", inputs.maxPasses), field("Seed", inputs.seed)),
      h("label", { class: "row" }, replaces, "Replace the model's tables with the fit"),
    ]);
  }

  async function start() {
    const filled = Object.entries(inputs).filter(([, input]) => fields.contains(input) && input.value !== "");
    const request = { model: name, ...Object.fromEntries(filled.map(([key, input]) => [key, input.valueAsNumber])) };
    if (choice.kind === "em") {
      if (replaces.checked && !(await mayReplaceTables())) return;
      return onStarted(await call("FitEm", { ...request, reportOnly: !replaces.checked }));
    }
    const given = options.filter(({ input }) => input.value).map(({ option, input }) => [option.name, optionValue(option, input.value)]);
    onStarted(await call("Search", { ...request, search: choice.search, score: choice.score, options: Object.fromEntries(given) }));
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    replace(problem);
    await start().catch((error) => replace(problem, errorNotice(error)));
    submit.ariaDisabled = "false";
  }

  show();
  const form = h("form", { class: "stack tight", onsubmit },
    segmented("Kind of job", KINDS, choice.kind, choose("kind")), fields, problem, h("p", null, submit));
  form.addEventListener("invalid", (event) => more.contains(event.target) && (more.open = true), { capture: true });
  return form;
}
