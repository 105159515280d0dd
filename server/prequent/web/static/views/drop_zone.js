// A dropped or chosen file becomes a new model.
import { ApiError, call, idOf, upload } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { go, modelLink } from "../lib/router.js";
import { rowCount } from "../lib/row_count.js";
import { errorNotice, notice } from "../components/parts.js";

const USUAL_WARMUP = 2000;

function stemOf(file) {
  const stem = file.name.replace(/(\.[^.]*)?(\.gz)?$/i, "").normalize("NFKD").replace(/\p{M}/gu, "");
  return stem.replace(/[^A-Za-z0-9._-]+/g, "-").replace(/^[._-]+|-+$/g, "").slice(0, 100) || "file";
}

async function createFree(stem, options, requestId) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call("CreateModel", { modelId: attempt > 1 ? `${stem}-${attempt}` : stem, model: { options }, requestId });
    } catch (error) {
      if (error.code !== "already_exists") throw error;
    }
  }
}

/** As in `prequent watch`, at most half of a short file is warm-up. */
async function optionsFor(file) {
  const rows = await rowCount(file, 2 * USUAL_WARMUP).catch(() => Infinity); // the server will say what is damaged
  return rows < 2 * USUAL_WARMUP ? { warmup: Math.max(Math.floor(rows / 2), 1) } : {};
}

/** A file that was cut off keeps its request id, so dropping it again goes on in the same model. */
async function learn(file) {
  const unfinished = `prequent-upload ${file.name} ${file.size} ${file.lastModified}`;
  const requestId = localStorage.getItem(unfinished) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  localStorage.setItem(unfinished, requestId);
  try {
    const learned = await learnOnce(file, requestId);
    localStorage.removeItem(unfinished);
    return learned;
  } catch (error) {
    if (error.code === "unavailable") error.message += "; drop the file again to go on where it stopped";
    else localStorage.removeItem(unfinished);
    throw error;
  }
}

/** If the file cannot be learned, its model is deleted again, where the token allows that. */
async function learnOnce(file, requestId) {
  const model = await createFree(stemOf(file), await optionsFor(file), requestId);
  const [name, id] = [model.name, idOf(model)];
  try {
    const tally = await upload(id, file, requestId);
    if (!tally.accepted && !tally.repeated) throw new ApiError({ code: "invalid_argument", message: "the file has no rows that can be read" });
    await call("FinishWarmup", { name });
    return { id, tally };
  } catch (error) {
    if (error.code !== "unavailable") await call("DeleteModel", { name }).catch(() => {});
    throw error;
  }
}

export function createDropZone(signal) {
  const input = h("input", { type: "file", class: "unseen", onchange: () => take(input.files[0]) });
  const status = h("div", { class: "stack tight", role: "status" });
  const zone = h("section", { class: "drop-zone stack tight", "aria-label": "New model from a file" },
    h("h2", null, "Drop a CSV file here"),
    h("p", { class: "muted" }, "It becomes a new model, and is searched for changes. JSON, Parquet and workbooks work too."),
    h("p", null, h("label", { class: "button primary" }, "Choose a file", input)),
    status);

  async function take(file) {
    if (!file || input.disabled) return;
    input.disabled = true;
    replace(status, h("p", null, `Learning ${file.name}… `, h("progress", { "aria-label": "Learning" })));
    try {
      const { id, tally } = await learn(file);
      const remarks = [...tally.notes, tally.set_aside && `${count(tally.set_aside)} of ${counted(tally.rows, "row")} could not be read, and were set aside.`].filter(Boolean);
      replace(status, remarks.map((text) => notice(text, "warn")), h("a", { href: modelLink(id) }, `Open ${id}`));
      if (!remarks.length && !signal.aborted) go(modelLink(id));
    } catch (error) {
      replace(status, errorNotice(error));
    }
    [input.disabled, input.value] = [false, ""];
  }

  // The whole page takes the drop, or a near miss would make the browser open the file.
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files[0]);
    }, { signal });
  }
  return zone;
}
