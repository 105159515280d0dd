// What the model watches, and what it leaves out.
import { toMap } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { count, counted, fixed, percent, time } from "../lib/format.js";
import { card, facts } from "../components/parts.js";

const MOST_IGNORED = 12;

function leftOut(ignored) {
  const entries = [...toMap(ignored)].sort();
  return entries.length > 0 && [
    entries.slice(0, MOST_IGNORED).map(([name, reason]) => h("p", null, name, h("span", { class: "muted" }, ` (${reason})`))),
    entries.length > MOST_IGNORED && `and ${count(entries.length - MOST_IGNORED)} more`,
  ];
}

/** The present one, and any that a rollback made. */
function versionsOf(versions) {
  return versions.filter(({ reason }, index) => index === versions.length - 1 || reason.startsWith("rolled back")).reverse()
    .map(({ version, reason, startsAt, createTime }) =>
      h("p", null, `${version}: ${reason}`, h("span", { class: "muted" }, ` (from row ${count(startsAt)}, made ${time(createTime)})`)));
}

export function createAbout() {
  const body = h("div");

  function update({ model, monitors: { total, target }, mechanism, versions }) {
    const { options } = model;
    redraw(body, [model.rows, model.version, total.rows], () => facts([
      ["Watching", `${counted(mechanism.size, "column")}, over ${counted(total.rows, "scored row")}`],
      ["Left out", leftOut(model.ignored)],
      ["Time column", options.time],
      ["Key column", options.key],
      ["Target", target && `${target.column}: ${percent(target.accuracy)} right, log-loss ${fixed(target.logLoss, 3)}`],
      ["Forgetting", options.forgetting ?? `a half-life of ${counted(options.halfLife, "row")}`],
      ["Budget", `one false alert in ${counted(options.rowsPerFalseAlert, "steady row")}${options.time ? ` or ${options.timePerFalseAlert}, whichever is longer` : ""}`],
      ["Metrics", options.metrics?.join(", ")],
      ["Dimensions", options.dimensions?.join(", ")],
      ["Version", versions.length ? versionsOf(versions) : model.version],
      ["Unlearned", model.unlearned.map(({ firstRow, endRow }) => `rows ${count(firstRow)} to ${count(endRow - 1)}`).join(", ")],
    ]));
  }

  return { element: card({ title: "About the model" }, body), update };
}
