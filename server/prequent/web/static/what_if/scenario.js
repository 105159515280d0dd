// What is observed or set: a Map from each node's name to { mode: "observe" or "set", state }.
import { call } from "../lib/api.js";
import { formerlyNamed, isBinned, overlapping } from "../lib/bins.js";
import { jsonParam } from "../lib/router.js";

const isChoice = (choice) => Array.isArray(choice) && ["observe", "set"].includes(choice[0]) && choice.length === 3 && choice.every((part) => typeof part === "string");

/**
 * The address's scenario, or null if it was cut short or mistyped. A choice that the model no longer
 * offers stays in it, with `lost`: whether the node is left, and the bins that now share its numbers.
 */
export function scenarioIn(params, variables) {
  const choices = params.has("given") ? jsonParam(params, "given") : [];
  if (!Array.isArray(choices) || !choices.every(isChoice)) return null;
  return new Map(choices.map(([mode, name, given]) => {
    const variable = variables.find((each) => each.name === name);
    const bins = variable && isBinned(variable) ? variable.states : [];
    const state = variable?.states.includes(given) ? given : formerlyNamed(given, bins);
    return [name, state === undefined ? { mode, state: given, lost: { hasNode: Boolean(variable), heirs: overlapping(given, bins) } } : { mode, state }];
  }));
}

export function toText(scenario) {
  return scenario.size ? JSON.stringify([...scenario].map(([name, { mode, state }]) => [mode, name, state])) : null;
}

function toGiven(scenario) {
  const having = (wanted) =>
    Object.fromEntries([...scenario].filter(([, { mode }]) => mode === wanted).map(([name, { state }]) => [name, state]));
  return { evidence: having("observe"), interventions: having("set") };
}

/** Each free node's distribution by name, and `effectiveRows` if it had to be estimated. */
export async function distributions(model, scenario, signal) {
  const reply = await call("Query", { model, given: toGiven(scenario), fallback: {} }, { signal });
  const byName = new Map(reply.distributions.map((each) => [each.nodes[0].name, each]));
  return { byName, effectiveRows: reply.effectiveRows, recentRows: reply.recentRows };
}

/** ln P(the evidence), or null if there is none. */
export async function logChance(model, scenario, signal) {
  if (![...scenario.values()].some(({ mode }) => mode === "observe")) return null;
  return Number((await call("EvidenceProbability", { model, given: toGiven(scenario), fallback: {} }, { signal })).logProbability);
}
