// Unlearning an incident's rows, and the record of having done so.
import { h, redraw, replace } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { confirmed, errorNotice, notice } from "../components/parts.js";

/** The runs of rows since an alert's onset that were unlearned, each with its version if that is known. */
export function rollbacksOf(alert, { unlearned }, versions) {
  return unlearned.filter(({ endRow }) => endRow > Number(alert.changedAt)).map((span) =>
    ({ ...versions.findLast(({ startsAt, reason }) => startsAt === span.endRow && reason.startsWith("rolled back")), ...span }));
}

/** `rollBack` is missing for someone who may only read. */
export function createRollback(rollBack, refresh) {
  const [records, problem] = [h("div", { class: "stack tight" }), h("div", { hidden: true })];
  const button = h("button", { onclick: ask }, "Roll back…");
  let [onset, learned] = [0, 0];

  async function ask() {
    const isAgreed = await confirmed({
      title: `Roll back to before row ${count(onset)}?`,
      text: `Every table and the graph will unlearn the ${counted(learned, "row")} that they have learned since then, and any that arrive meanwhile. Monitors and alerts stay. Do this if those rows were faulty, and the fault is fixed.`,
      action: "Roll back",
    });
    if (!isAgreed) return;
    [button.disabled, problem.hidden] = [true, true];
    try {
      await rollBack(onset);
      await refresh();
    } catch (error) {
      problem.hidden = error.name === "AbortError";
      if (!problem.hidden) replace(problem, errorNotice(error));
    }
    button.disabled = false;
  }

  function update(alert, model, rollbacks) {
    onset = Number(alert.changedAt);
    learned = model.rows - onset - sum(rollbacks.map(({ firstRow, endRow }) => endRow - Math.max(firstRow, onset)));
    button.hidden = !rollBack || alert.kind === "volume" || model.warmingUp || learned <= 0 || model.rows - onset > model.options.retainRows;
    records.hidden = !rollbacks.length;
    redraw(records, rollbacks, () => rollbacks.map(({ firstRow, endRow }) =>
      notice(`Rolled back: the tables and graph have unlearned rows ${count(firstRow)} to ${count(endRow - 1)}.`, "good")));
  }

  return { button, element: [records, problem], update };
}
