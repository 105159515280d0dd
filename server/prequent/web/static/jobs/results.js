// What a job found, and the challenger. Each view gives `element`, and may give `update()` for a changed model.
import { createChart, markup } from "../components/chart.js";
import { errorNotice, facts, notice } from "../components/parts.js";
import { may } from "../lib/access.js";
import { call } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { capitalized, count, counted, fixed } from "../lib/format.js";
import { createProposal } from "./proposal.js";
import { mayReplaceTables } from "./start_form.js";

const sentence = (text) => capitalized(text).replace(/\.?$/, ".");

export function showSearch(found, context, signal) {
  const edges = found.graph?.edges ?? [];
  const proposal = createProposal({ edges, probabilities: found.edgeProbabilities }, context, signal);
  const summary = facts([
    [`Score (${found.scoreName})`, fixed(found.score, 1)], ["Rows", count(found.rows)],
    ["Edges", count(edges.length)],
    [found.diagnostics ? "Draws" : "Resamples", found.graphs > 0 && count(found.graphs)],
  ]);
  const notes = [...(found.stopped === "time_limit" ? ["it stopped at its time limit, with the best graph so far"] : []), ...found.notes];
  return {
    element: h("div", { class: "stack" }, summary, notes.map((note) => notice(sentence(note), "warn")), proposal.element),
    update: proposal.compare,
  };
}

export function showChallenger(context, signal) {
  const proposal = createProposal({ edges: context.model.challenger.graph?.edges ?? [] }, context, signal);
  const summary = h("div");
  function update() {
    const { proposedAt, rows, logBayesFactor } = context.model.challenger;
    redraw(summary, [rows, logBayesFactor], () => facts([
      ["Proposed at row", count(proposedAt)], ["Rows scored", count(rows)], ["Log Bayes factor in its favour", fixed(logBayesFactor, 1)],
    ]));
    proposal.compare();
  }
  update();
  const about = "The model found this graph by itself, and is scoring it beside its own on new rows, a block at a time. It takes over at a log Bayes factor of 4.6.";
  return { element: h("div", { class: "stack" }, h("p", { class: "muted" }, about), summary, proposal.element), update };
}

export function showFit({ result: { fitEm: fit }, fitEmRequest: asked }, context, signal, onStarted) {
  const chart = createChart({ label: "The objective in each pass", signal });
  const passes = fit.objectives.map((_, pass) => pass + 1);
  chart.draw(
    [{ x: passes, y: fit.objectives, mode: "lines+markers", hovertemplate: markup`Pass %{x}: %{y:,.2f}<extra></extra>` }],
    { xaxis: { title: { text: "Pass" }, dtick: Math.ceil(passes.length / 10) }, yaxis: { title: { text: "Log-likelihood and prior" }, tickformat: ",.8~r" } });
  const problem = h("div");
  async function fitAgain() {
    if (!(await mayReplaceTables())) return;
    await call("FitEm", { ...asked, model: context.name, requestId: "", reportOnly: false }).then(onStarted, (error) => replace(problem, errorNotice(error)));
  }
  const summary = facts([
    ["Stopped", fit.stopped === "converged" ? "Converged" : "At the pass limit"], ["Passes", count(passes.length)], ["Rows", count(fit.rows)],
  ]);
  const outcome = fit.appliedAt === undefined
    ? h("div", { class: "row spread" }, h("p", null, "The model's tables were left as they are."),
      may("write") && h("button", { class: "primary", onclick: fitAgain }, "Fit again and apply"))
    : notice(`The model took these tables at row ${count(fit.appliedAt)}.`, "good");
  const impossible = fit.impossibleRows > 0 && notice(`Left out as impossible: ${counted(fit.impossibleRows, "row")}.`, "warn");
  return { element: h("div", { class: "stack" }, summary, outcome, impossible, problem, chart.element) };
}
