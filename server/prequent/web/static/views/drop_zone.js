// Each dropped or chosen file becomes a new model: one of rows, a network or an export.
import { notice } from "../components/parts.js";
import { may } from "../lib/access.js";
import { h, replace } from "../lib/dom.js";
import { go, modelLink } from "../lib/router.js";
import { freeName, stemOf, takenNames } from "../setup/model_names.js";
import { createNewModel } from "../setup/new_model.js";

/** The whole page takes the drop, or a near miss would make the browser open the file. */
function onDrop(zone, take, signal) {
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    }, { signal });
  }
}

export function createDropZone(signal) {
  const element = h("div", { class: "stack dropped" });
  if (!may("write")) {
    onDrop(element, () => replace(element, notice("Your token can only read, so it cannot make a model of a file.", "warn")), signal);
    return element;
  }
  const entries = new Set();
  let turn = Promise.resolve();
  const inTurn = (task) => (turn = turn.then(task, task));
  const input = h("input", { type: "file", multiple: true, class: "unseen", onchange: () => (take([...input.files]), (input.value = "")) });
  const all = h("button", { class: "primary", hidden: true, onclick: () => entries.forEach((entry) => entry.create()) }, "Create all");
  const zone = h("section", { class: "drop-zone stack tight", "aria-label": "New models from files" },
    h("h2", null, "Drop a CSV file here"),
    h("p", { class: "muted" }, "Each file becomes a new model, and is searched for changes. JSON, Parquet, workbooks and networks such as BIF work too."),
    h("p", null, h("label", { class: "button" }, "Choose a file", input), " ", all));
  const showAll = () => (all.hidden = [...entries].filter((entry) => entry.isWaiting()).length < 2);

  function add(file, taken) {
    const name = freeName(stemOf(file.name), new Set([...taken, ...[...entries].map((other) => other.name())]));
    const entry = createNewModel(file, name, {
      inTurn, signal,
      onCreated(id, hasRemarks) {
        showAll();
        if (entries.size === 1 && !hasRemarks && !signal.aborted) go(modelLink(id));
      },
      onRemove: () => (entries.delete(entry), entry.element.remove(), showAll()),
    });
    entries.add(entry);
    element.append(entry.element);
    entry.previewed.then(showAll);
    return entry;
  }

  async function take(files) {
    const taken = await takenNames(signal).catch(() => []); // the server refuses a name that is taken
    const [first] = files.map((file) => add(file, taken));
    first?.element.scrollIntoView({ block: "nearest" });
  }

  onDrop(zone, take, signal);
  return replace(element, zone);
}
