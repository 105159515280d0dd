// What is observed or set: a Map from each node's name to { mode: "observe" or "set", state }.
import { call } from "../lib/api.js";

/** Without the nodes and states that the model no longer has. */
export function fitting(scenario, variables) {
  const states = new Map(variables.map((variable) => [variable.name, variable.states]));
  return new Map([...scenario].filter(([name, { mode, state }]) => ["observe", "set"].includes(mode) && states.get(name)?.includes(state)));
}

export function toText(scenario) {
  return scenario.size ? JSON.stringify([...scenario].map(([name, { mode, state }]) => [mode, name, state])) : null;
}

/** An address that was cut short or mistyped gives an empty scenario. */
export function fromText(text) {
  try {
    return new Map(JSON.parse(text).map(([mode, name, state]) => [name, { mode, state }]));
  } catch {
    return new Map();
  }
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
