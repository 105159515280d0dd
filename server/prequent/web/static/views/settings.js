// Settings: change a model's metrics, dimensions and edges, copy it under another name, or delete it.
import { field } from "../components/controls.js";
import { card, confirmed, errorNotice, facts, notice } from "../components/parts.js";
import { may } from "../lib/access.js";
import { call, postFile, stream } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { go, modelLink } from "../lib/router.js";
import { createChoicesForm } from "../setup/choices_form.js";
import { nameInput } from "../setup/model_names.js";

const PATHS = { metrics: "options.metrics", dimensions: "options.dimensions", edges: "graph" };

/** The edges are null while the model learns them. */
function choicesOf({ options: { metrics, dimensions }, graph, origins }) {
  return { metrics, dimensions, edges: graph && !origins.inferredGraph ? graph.edges : null };
}

/** A form whose `act()` runs once at a time, and gives what to say. */
function actionForm(content, button, act, said = null) {
  const status = h("div", { role: "status" }, said);
  const fields = h("fieldset", { class: "stack" }, content, h("div", { class: "row" }, button), status);
  async function onsubmit(event) {
    event.preventDefault();
    replace(status);
    fields.disabled = true;
    replace(status, await act().catch(errorNotice));
    fields.disabled = false;
  }
  return h("form", { onsubmit }, fields);
}

function showEditor(root, context, model, said) {
  const first = choicesOf(model);
  const choices = createChoicesForm(first, model.graph?.edges);
  choices.describe({ ...model, time: model.options.time }, model.options.prior === "network");
  const unchanged = choices.value();
  async function save() {
    const { edges, ...options } = choices.value();
    const changed = Object.keys(PATHS).filter((key) => JSON.stringify({ edges, ...options }[key]) !== JSON.stringify(unchanged[key]));
    if (!changed.length) return notice("Nothing was changed.");
    const updateMask = changed.map((key) => PATHS[key]).join(",");
    const updated = await call("UpdateModel", { name: context.name, options, updateMask, ...(edges && { graph: { edges } }) });
    showEditor(root, context, updated, notice(updated.warmingUp ? "Saved." : `Saved, as version ${updated.version}.`, "good"));
    context.refresh();
  }
  const about = h("p", { class: "muted" }, "Tables whose columns change are learned again from the retained rows. The others keep what they know.");
  replace(root, actionForm([choices.element, about], h("button", { class: "primary" }, "Save"), save, said));
}

function summaryOf(model) {
  const { metrics, dimensions, edges } = choicesOf(model);
  return facts([
    ["Metrics", metrics.join(", ") || "None"], ["Dimensions", dimensions.join(", ") || "None"],
    ["Edges", edges ? `Given: ${edges.map(({ parent, child }) => `${parent} → ${child}`).join(", ") || "none"}` : "Learned"],
  ]);
}

function copying({ id, name, signal }) {
  const input = nameInput(`${id}-copy`);
  async function copy() {
    const pieces = await Array.fromAsync(stream("ExportModel", { name, format: "prequent" }, { signal }),
      ({ content }) => new Blob([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))]));
    await postFile(`v1/models/${input.value}`, new Blob(pieces), {}, signal);
    go(modelLink(input.value, "settings"));
  }
  const about = "To rename the model, copy it and delete this one. A copy has its tables, retained rows and alerts. Jobs, feeds and programs that send rows stay with the old name.";
  return card({ title: "Name" }, actionForm([h("p", { class: "muted" }, about), field("Name of the copy", input)], h("button", null, "Copy"), copy));
}

function deleting(context) {
  async function remove() {
    const text = `Its ${counted(context.model.rows, "row")}, tables, alerts and jobs go for good.`;
    if (!(await confirmed({ title: `Delete ${context.id}?`, text, action: "Delete" }))) return;
    await call("DeleteModel", { name: context.name });
    go("#/");
  }
  return card({ title: "Delete" }, may("admin")
    ? actionForm(h("p", { class: "muted" }, "This cannot be undone."), h("button", { class: "danger" }, "Delete this model"), remove)
    : h("p", { class: "muted" }, "Deleting a model takes an admin's token."));
}

export function mount(root, context) {
  const [watched, left] = [h("div"), h("div")];
  function show(model) {
    if (!may("write")) redraw(watched, choicesOf(model), () => summaryOf(model));
    const ignored = Object.entries(model.ignored);
    left.hidden = !ignored.length;
    redraw(left, ignored, () => card({ title: `Columns that are not modelled (${count(ignored.length)})` }, facts(ignored)));
  }
  if (may("write")) showEditor(watched, context, context.model);
  show(context.model);
  context.onModel(show);
  replace(root, h("div", { class: "stack settings" }, card({ title: "What it watches" }, watched), left,
    may("write") && h("div", { class: "columns" }, copying(context), deleting(context))));
}
