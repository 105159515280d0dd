// One dropped file: the form for its model, and then what became of it.
import { field } from "../components/controls.js";
import { card, errorNotice, notice } from "../components/parts.js";
import { ApiError, postFile } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { modelLink } from "../lib/router.js";
import { badRows } from "./bad_rows.js";
import { createChoicesForm } from "./choices_form.js";
import { nameInput } from "./model_names.js";

const MOST_BYTES = 2 ** 30;
const PREVIEW_BYTES = 8 << 20;
const MOST_NAMED = 12;
const NO_CHOICES = { metrics: [], dimensions: [], edges: null };

const refusal = (message) => new ApiError({ code: "invalid_argument", message });

/** A file that was cut off goes on in the same model only under the same name and choices, so they are kept. */
const keyOf = (file) => `prequent-unfinished ${file.name} ${file.size} ${file.lastModified}`;
const unfinished = (file) => JSON.parse(localStorage.getItem(keyOf(file)));

function aboutOf({ format, variables, ignored, time }) {
  if (format === "prequent") return "An exported model. It is imported as it was.";
  if (format !== "rows") return `A network of ${counted(variables.length, "node")}. It gives the model its edges and its first tables.`;
  const names = [...variables.filter(({ kind }) => kind !== "context").map(({ name }) => name), ...Object.keys(ignored)];
  const listed = names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : ".");
  return `Rows with ${counted(names.length, "column")}: ${listed}${time && ` Their time is ${time}.`}`;
}

function outcomeOf(id, reply) {
  const link = h("a", { href: modelLink(id) }, `Open ${id}`);
  if (reply.format !== "rows") return h("p", null, "It was imported. ", link);
  const setAside = `${count(reply.set_aside)} of ${counted(reply.rows, "row")} could not be read, and ${reply.set_aside === 1 ? "was" : "were"} set aside.`;
  return [
    h("p", null, `It learned ${counted(reply.accepted + reply.repeated, "row")}, and raised ${reply.alerts.length ? counted(reply.alerts.length, "alert") : "no alert"}. `, link),
    reply.notes.map((text) => notice(text, "warn")),
    reply.set_aside > 0 && [notice(setAside, "warn"), badRows(reply.bad_rows, reply.set_aside)],
  ];
}

/**
 * Gives `element`, `name()`, `isWaiting()`, `create()` and `previewed`. `inTurn` runs a task when the earlier
 * ones have ended. `onCreated` takes the model's id, and whether there is anything to read here.
 */
export function createNewModel(file, firstName, { inTurn, onCreated, onRemove, signal }) {
  const earlier = unfinished(file);
  const [name, choices] = [nameInput(earlier?.name ?? firstName), createChoicesForm(earlier?.choices ?? NO_CHOICES)];
  const about = h("p", { class: "muted" }, "Looking at its columns…");
  const status = h("div", { class: "stack tight", role: "status" }, earlier && notice("This file was cut off before. As it stands, it goes on where it stopped.", "info"));
  const fields = h("fieldset", { class: "stack" }, field("Name", name), choices.element, h("p", null, h("button", { class: "primary" }, "Create model")));
  const form = h("form", { onsubmit: (event) => (event.preventDefault(), create()) }, fields);
  const remove = h("button", { "aria-label": `Remove ${file.name}`, onclick: onRemove }, "Remove");
  const element = card({ title: file.name, tools: remove, className: "new-model" }, h("div", { class: "stack" }, about, form, status));
  const parameters = { file_name: file.name };

  /** Suggestions are only a help, so it is no error if the start of a large file gives none. */
  async function preview() {
    if (file.size > MOST_BYTES) throw refusal("a file is limited to 1 GiB; gzip or split it");
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(refusal("this cannot be read; if it is a folder, drop its files")));
    const found = await postFile("v1/preview", file.slice(0, PREVIEW_BYTES), parameters, signal).catch((error) => {
      if (error.code === "invalid_argument" && file.size <= PREVIEW_BYTES) throw error;
    });
    about.textContent = found ? aboutOf(found) : "Its columns cannot be suggested, but you can type their names.";
    if (found) choices.describe(found, found.format !== "rows");
    choices.element.hidden = found?.format === "prequent";
  }

  async function post() {
    const { metrics, dimensions, edges } = choices.value();
    const model = choices.element.hidden ? {} : { options: { metrics, dimensions }, ...(edges && { graph: { edges } }) };
    replace(status, h("p", null, `Learning ${file.name}… `, h("progress", { "aria-label": "Learning" })));
    localStorage.setItem(keyOf(file), JSON.stringify({ name: name.value, choices: choices.value() }));
    try {
      const reply = await postFile(`v1/models/${name.value}`, file, { ...parameters, model: JSON.stringify(model) });
      localStorage.removeItem(keyOf(file));
      return reply;
    } catch (error) {
      if (error.code === "unavailable") error.message += "; try again, or drop the file again later, and it goes on where it stopped";
      else localStorage.removeItem(keyOf(file));
      throw error;
    }
  }

  const isWaiting = () => !fields.disabled && !form.hidden;

  async function create() {
    if (!isWaiting() || !form.reportValidity()) return;
    fields.disabled = remove.disabled = true;
    replace(status, h("p", { class: "muted" }, "Waiting for its turn…"));
    try {
      await previewed;
      if (form.hidden) return;
      const reply = await inTurn(post);
      form.hidden = about.hidden = remove.hidden = true;
      replace(status, outcomeOf(name.value, reply));
      onCreated(name.value, reply.set_aside > 0 || reply.notes?.length > 0);
    } catch (error) {
      replace(status, errorNotice(error));
    } finally {
      fields.disabled = remove.disabled = false;
    }
  }

  const previewed = preview().catch((error) => {
    form.hidden = about.hidden = true;
    replace(status, errorNotice(error));
  });
  return { element, name: () => name.value, isWaiting, create, previewed };
}
