// Drop two files, and see why they differ. Nothing is stored.
import { postJson } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { createFindings } from "../compare/findings.js";
import { field } from "../components/controls.js";
import { card } from "../components/parts.js";

const SIDES = ["Before", "After"];
const collator = new Intl.Collator("en", { numeric: true });

export function showCompareFiles(root, signal) {
  document.title = "Compare two files · Prequent";
  const [files, findings] = [[null, null], createFindings(signal)];
  const suggestions = h("datalist", { id: "metrics" });
  const metric = h("input", { list: suggestions.id, placeholder: "status=failed, or amount", onchange: compare });
  const slots = SIDES.map((title, side) => {
    const name = h("strong");
    const input = h("input", { type: "file", class: "unseen", "aria-label": `${title}: choose a file`, onchange: () => take([...input.files], side) });
    return { name, input, element: h("label", { class: "file-slot stack tight", "data-side": side }, h("span", { class: "muted" }, title), name, input) };
  });
  const swap = h("button", { onclick: () => (files.reverse(), compare()) }, "Swap");
  replace(root, h("div", { class: "stack overview" }, h("h1", null, "Compare two files"),
    card({ title: "Why do they differ?" }, h("div", { class: "stack" },
      h("div", { class: "file-slots" }, slots.map(({ element }) => element)),
      h("div", { class: "row sides" }, field("Metric to split by cause (optional)", metric), suggestions, swap))),
    findings.element));

  /** Two at once go in order of name, as dated exports would. One goes where it was dropped. */
  function take(given, side = files[0] ? 1 : 0) {
    if (given.length > 2) return findings.say(`That was ${given.length} files, and a diff takes two.`);
    if (given.length === 2) files.splice(0, 2, ...given.sort((a, b) => collator.compare(a.name, b.name)));
    else if (given.length) files[side] = given[0];
    for (const { input } of slots) input.value = "";
    compare();
  }

  function suggest({ difference: { causes } }) {
    const isNumber = ({ labels }) => labels.some((label) => /^[<>[(]|\d to -?\d/.test(label));
    const names = causes.flatMap(({ node, shares }) => (isNumber(shares) ? [node] : shares.labels.slice(0, 12).map((label) => `${node}=${label}`)));
    redraw(suggestions, names, () => [...new Set(names)].map((value) => h("option", { value })));
  }

  function compare() {
    slots.forEach(({ name }, side) => (name.textContent = files[side]?.name ?? "Drop a file, or choose one"));
    swap.disabled = files.includes(null);
    if (swap.disabled) return findings.say("Drop two files, together or one at a time: CSV, Parquet, JSON Lines or a spreadsheet. Nothing is stored.");
    const [before, after] = files;
    const query = new URLSearchParams({ before: before.name, after: after.name, before_bytes: before.size, metric: metric.value.trim() });
    findings.show((stop) => postJson(`v1/diff?${query}`, new Blob(files), stop), suggest);
  }

  document.addEventListener("dragover", (event) => event.preventDefault(), { signal });
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    const side = event.target.closest?.("[data-side]")?.dataset.side;
    take([...event.dataTransfer.files], side && Number(side));
  }, { signal });
  compare();
}
