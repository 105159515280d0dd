// Names for new models.
import { ownPrefix } from "../lib/access.js";
import { idOf, listAll } from "../lib/api.js";
import { h } from "../lib/dom.js";

const RULE = "Up to 128 letters, digits, dots, dashes and underscores, starting with a letter or digit.";

export const takenNames = async (signal) => new Set((await listAll("ListModels", {}, "models", { signal })).map(idOf));

export function stemOf(fileName) {
  const stem = fileName.replace(/(\.[^.]*)?(\.(gz|bz2|xz|zip))?$/i, "").normalize("NFKD").replace(/\p{M}/gu, "");
  const plain = stem.replace(/[^A-Za-z0-9._-]+/g, "-").replace(/^[._-]+|-+$/g, "").slice(0, 100) || "file";
  return plain.startsWith(ownPrefix()) ? plain : ownPrefix() + plain;
}

export function freeName(stem, taken) {
  let name = stem;
  for (let attempt = 2; taken.has(name); attempt++) name = `${stem}-${attempt}`;
  return name;
}

export function nameInput(value) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
  return h("input", { value, pattern, title: RULE, required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
}
