// A model's page: its heading, its tabs, and the states in which it has nothing to show.
import { may } from "../lib/access.js";
import { call } from "../lib/api.js";
import { h, redraw, replace } from "../lib/dom.js";
import { count, counted, sizeOf } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { modelLink } from "../lib/router.js";
import { card, empty, errorNotice, notice, showProblem } from "../components/parts.js";
import { createSetAside } from "../setup/bad_rows.js";
import { TABS } from "./tabs.js";

const POLL_SECONDS = 3;

/** Returns a function that takes each later route within the same model. */
export function showModel(root, route, signal) {
  const { id } = route;
  const name = `models/${id}`;
  const facts = h("p", { class: "muted" });
  const tabs = h("nav", { class: "tabs", "aria-label": "Views of the model" });
  const [problems, body] = [h("div", { class: "stack tight", hidden: true }), h("div")];
  const title = h("h1", null, h("a", { href: "#/", class: "crumb" }, "Models"), id);
  const setAside = createSetAside(name, signal);
  replace(root, h("div", { class: "stack" }, h("div", { class: "row spread" }, title, facts), tabs, problems, setAside.element, body));
  document.title = `${id} · Prequent`;

  let model = null;
  let open = null;
  const lastLinks = new Map();
  const mustWait = () => model.warmingUp && !TABS.find(({ path }) => path === route.tab)?.worksInWarmup;
  signal.addEventListener("abort", close);

  function close() {
    open?.leaving.abort();
    open = null;
  }

  async function mount() {
    close();
    const tab = TABS.find(({ path }) => path === route.tab);
    if (!tab) return replace(body, empty("A model has no such view."));
    const opened = (open = { tab, leaving: new AbortController(), onModel: [], onParams: [] });
    const context = {
      id, name, refresh, remount: mount, signal: opened.leaving.signal,
      get model() { return model; },
      get params() { return route.params; },
      onModel: (listener) => opened.onModel.push(listener),
      onParams: (listener) => opened.onParams.push(listener),
    };
    const panel = h("div");
    replace(body, panel);
    try {
      const view = await tab.load().catch(() => null);
      // A browser does not try a failed import again.
      if (!view) replace(panel, empty("This view could not be loaded. ", h("button", { onclick: () => location.reload() }, "Reload")));
      else if (open === opened) await view.mount(panel, context);
    } catch (error) {
      if (open !== opened) return;
      replace(body, errorNotice(error));
      if (error.code === "unavailable") close(); // the next poll that succeeds tries again
    }
  }

  function showWarmup() {
    close();
    const finish = () => call("FinishWarmup", { name }).then(refresh, (error) => showProblem(problems, error));
    const text = `It has ${count(model.rows)} of the ${counted(model.options.warmup, "row")} from which it infers its columns and graph.`;
    replace(body, card({ title: "Warming up" }, h("div", { class: "stack tight" },
      h("p", null, text),
      h("progress", { value: model.rows, max: model.options.warmup, "aria-label": "Warm-up" }),
      Number(model.rows) > 0 && may("write") && h("p", null, h("button", { onclick: finish }, "Finish with these rows")))));
  }

  async function read() {
    const [was, now] = [model, await call("GetModel", { name, withPriorTables: false }, { signal })];
    model = now;
    problems.hidden = !model.warnings.length;
    redraw(problems, model.warnings, () => model.warnings.map((text) => notice(text, "warn")));
    const isChanged = JSON.stringify(was) !== JSON.stringify(model);
    if (isChanged) facts.textContent = sizeOf(model);
    if (was?.rows !== model.rows) setAside.refresh();
    if (mustWait()) return isChanged && showWarmup();
    if (!open || was.createTime !== model.createTime) mount();
    else if (isChanged) for (const listener of open.onModel) listener(model);
  }

  function onError(error) {
    if (error.code !== "not_found") return showProblem(problems, error);
    close();
    const text = model ? "This model has been deleted. " : "No model has this name. ";
    problems.hidden = true;
    facts.textContent = "";
    if (model || !body.firstChild) replace(body, empty(text, h("a", { href: "#/" }, "See all models")));
    model = null;
  }

  function navigate(next) {
    route = next;
    lastLinks.set(route.tab, location.hash);
    redraw(tabs, location.hash, () => TABS.map(({ path, title, keepsChoices }) =>
      h("a", { href: (keepsChoices && lastLinks.get(path)) || modelLink(id, path), "data-key": title, "aria-current": path === route.tab && "page" }, title)));
    if (open?.tab.path === route.tab && open.onParams.length) {
      for (const listener of open.onParams) listener(route.params);
    } else if (model) (mustWait() ? showWarmup : mount)();
  }

  navigate(route);
  const refresh = poll(read, { seconds: POLL_SECONDS, signal, onError }).now;
  return navigate;
}
