// Jobs: start one, follow it, and see what it found.
import { badge, card, empty, errorNotice, notice, showProblem } from "../components/parts.js";
import { kindOf, methodOf, optionsOf } from "../jobs/request.js";
import { showChallenger, showFit, showSearch } from "../jobs/results.js";
import { createStartForm } from "../jobs/start_form.js";
import { may } from "../lib/access.js";
import { call, idOf, listAll } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { percent, time } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { go, modelLink } from "../lib/router.js";

const POLL_SECONDS = 0.5;
const LIST_EVERY_MS = 10_000;
const CHALLENGER = "challenger";
const TONES = { RUNNING: "info", SUCCEEDED: "good", FAILED: "bad", INTERRUPTED: "warn" };

const titleOf = (job) => `${kindOf(job)} ${idOf(job)}`;
const briefOf = (job) => [methodOf(job), ...(optionsOf(job) ?? [])].filter(Boolean).join(" · ");

function askedFor(job) {
  const [method, options] = [methodOf(job), optionsOf(job)];
  return h("p", { class: "row asked" }, h("span", { class: "muted" }, "Run with"), method && badge(`method ${method}`, "info"),
    options?.length ? options.map((text) => badge(text)) : h("span", { class: "muted" }, options ? "the default options" : "options that were not recorded"));
}

export async function mount(root, context) {
  const { name, signal } = context;
  const { plugins } = await call("ListPlugins", {}, { signal });
  const [list, detail, problem] = [h("div", { class: "job-list scroll" }), h("div"), h("div", { hidden: true })];
  const linkTo = (job) => modelLink(context.id, "jobs", { job });
  const onError = (error) => showProblem(problem, error);
  let [jobs, listedAt, shown] = [new Map(), -Infinity, null];

  /** A reply that was overtaken never takes a finished job back. */
  function take(job) {
    if (!jobs.get(idOf(job))?.done) jobs.set(idOf(job), job);
  }

  function onStarted(job) {
    take(job);
    go(linkTo(idOf(job)));
  }

  const cancel = (job) => call("CancelJob", { name: job.name }).then((ended) => (take(ended), show()), onError);
  const newestFirst = () => [...jobs.values()].sort((a, b) => idOf(b) - idOf(a));
  const progress = (job) => h("progress", { value: job.progress || undefined, max: 1, "aria-label": `Progress of ${titleOf(job)}` });

  function entry(id, current, title, mark, ...more) {
    return h("a", { href: linkTo(id), "data-key": id, "aria-current": id === current && "true" },
      h("span", { class: "row spread" }, h("strong", null, title), mark), more);
  }

  function showList(current) {
    const { challenger } = context.model;
    const all = newestFirst();
    redraw(list, [current, !challenger, all.map((job) => [job.name, job.state, job.progress])], () => [
      challenger && entry(CHALLENGER, current, "Challenger", badge("on trial", "info"), h("span", { class: "muted small" }, "Found by the model itself")),
      all.map((job) => entry(idOf(job), current, titleOf(job), badge(job.state.toLowerCase(), TONES[job.state]),
        h("span", { class: "small brief", title: briefOf(job) }, briefOf(job)),
        job.state === "RUNNING" ? progress(job) : h("span", { class: "muted small" }, time(job.createTime)))),
      !challenger && !all.length && h("p", { class: "muted" }, "None yet."),
    ]);
  }

  function unfinished(id) {
    const status = h("div", { class: "stack tight" });
    function update() {
      const job = jobs.get(id);
      const text = job.state === "QUEUED" ? "Waiting for its turn" : `${percent(job.progress, 0)} · ${job.activity || "starting"}`;
      redraw(status, text, () => [progress(job), h("p", { class: "muted" }, text)]);
    }
    update();
    const button = h("button", { onclick: () => cancel(jobs.get(id)) }, "Cancel job");
    return { element: h("div", { class: "stack" }, status, may("write") && h("p", null, button)), update };
  }

  function viewOf(id, job, stop) {
    if (id === CHALLENGER && context.model.challenger) return showChallenger(context, stop);
    if (id === CHALLENGER) return { element: empty("No graph is on trial now. The last one was promoted or dropped.") };
    if (!job) return { element: empty(id ? "The model has no such job." : "A job's progress and result will be shown here.") };
    if (!job.done) return unfinished(id);
    if (job.state === "CANCELLED") return { element: notice("This job was cancelled, and changed nothing.") };
    if (job.error) return { element: errorNotice({ ...job.error, code: job.error.reason }) };
    return job.result.search ? showSearch(job.result.search, context, stop) : showFit(job, context, stop, onStarted);
  }

  function show() {
    if (signal.aborted || listedAt < 0) return;
    const [newest] = newestFirst();
    const id = context.params.get("job") ?? (newest ? idOf(newest) : context.model.challenger ? CHALLENGER : null);
    const job = jobs.get(id);
    showList(id);
    const key = JSON.stringify([id, job?.done, id === CHALLENGER && context.model.challenger?.proposedAt]);
    if (shown?.key === key) return shown.update?.();
    shown?.leaving.abort();
    const leaving = new AbortController();
    shown = { key, leaving, ...viewOf(id, job, AbortSignal.any([signal, leaving.signal])) };
    replace(detail, card({ title: job ? titleOf(job) : id === CHALLENGER ? "Challenger" : "Result" }, job && askedFor(job), shown.element));
  }

  /** The list carries every result, so between its rare readings only the job at work is read. */
  async function read() {
    const working = newestFirst().findLast((job) => !job.done);
    if (performance.now() - listedAt > LIST_EVERY_MS) {
      (await listAll("ListJobs", { parent: name }, "jobs", { signal })).forEach(take);
      listedAt = performance.now();
    } else if (working) take(await call("GetJob", { name: working.name }, { signal }));
    else return;
    problem.hidden = true;
    show();
  }

  replace(root, h("div", { class: "jobs" },
    h("div", { class: "stack" },
      may("write") && card({ title: "Start a job" }, createStartForm({ name, plugins, onStarted })), card({ title: "Jobs" }, problem, list)),
    detail));
  context.onModel(show);
  context.onParams(() => {
    show();
    if (detail.offsetTop > list.offsetTop) detail.scrollIntoView(); // on a narrow screen
  });
  poll(read, { seconds: POLL_SECONDS, signal, onError });
}
