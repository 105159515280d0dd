// What a job was asked to do, in words.
import { count } from "../lib/format.js";

const edges = (list) => list.map(({ parent, child }) => `${parent} → ${child}`).join(", ");
const entries = (noun) => (list) => `${count(list.length)} ${noun}`;

/** Each field's name on the page, and how its value is shown. A flag has only a name. */
const FIELDS = {
  score: ["score"], bootstrap: ["resamples", count], blockRows: ["rows in a block", count], maxParents: ["most parents"],
  timeLimit: ["time limit", (seconds) => `${seconds} s`], chains: ["chains"], draws: ["draws", count],
  required: ["required", edges], forbidden: ["forbidden", edges],
  tiers: ["tiers", (tiers) => tiers.map(({ nodes }) => nodes.join(", ")).join(" < ")],
  edgeProbability: ["edge prior"], edgeProbabilities: ["edge priors", entries("pairs")], parentCountPrior: ["parent count prior", (list) => list.join(", ")],
  start: ["start", ({ version, graph }) => (graph ? `${count(graph.edges.length)} given edges` : version ? `version ${version}` : "the model's graph")],
  columns: ["columns", (names) => names.join(", ")], firstRow: ["from row", count], firstTime: ["from"], lags: ["previous values", (is) => (is ? "yes" : "no")],
  maxPasses: ["most passes", count], tolerance: ["tolerance"], starts: ["starts"], seed: ["seed"],
  discardOlder: ["older rows discarded", null], reportOnly: ["report only", null], apply: ["applied when found", null],
};
/** Zero is a choice for these, and for the others stands for none. */
const MAY_BE_ZERO = new Set(["maxParents", "tolerance", "lags"]);

const isGiven = (key, value) => value !== undefined && (MAY_BE_ZERO.has(key) || ![0, "0", "", false].includes(value)) && value?.length !== 0;

/** The search's name, if the job is one. */
export const methodOf = (job) => job.result?.search?.search ?? (job.searchRequest && (job.searchRequest.search || "auto"));

export function kindOf({ kind, searchRequest, result }) {
  if (kind === "fit_em") return "EM";
  if (result?.search?.diagnostics) return "Sampler";
  return searchRequest?.bootstrap > 0 || result?.search?.graphs > 0 ? "Bootstrap" : "Search";
}

/** Those that are not defaults, such as "most passes 2". Null if the job has no record of them. */
export function optionsOf(job) {
  const request = job.fitEmRequest ?? job.searchRequest;
  if (!request) return null;
  const given = { ...request, ...request.source };
  const own = Object.entries(FIELDS).filter(([key]) => isGiven(key, given[key]))
    .map(([key, [name, show = String]]) => (show ? `${name} ${show(given[key])}` : name));
  return [...own, ...Object.entries(request.options ?? {}).map(([name, value]) => `${name} ${JSON.stringify(value)}`)];
}
