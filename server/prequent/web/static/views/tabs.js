// The tabs of a model's page. Each is a module, loaded when first opened, that exports
// `mount(root, context)`. It may be async, and is called only once the warm-up is over,
// unless it `worksInWarmup`.
//
// context.id, context.name   "shop" and "models/shop"
// context.model              GetModel's latest reply
// context.params             the address's URLSearchParams
// context.signal             aborts when the tab is left: pass it to calls, polls and charts
// context.onModel(listener)  tells of each later reply that differs
// context.onParams(listener) tells of new parameters; a tab that does not ask is mounted anew
// context.refresh()          reads the model again now
// context.remount()          mounts the tab anew
//
// A tab that `keepsChoices` is opened again with the parameters that it was left with.
export const TABS = [
  { path: "", title: "Monitor", load: () => import("./monitor.js") },
  { path: "compare", title: "Compare", keepsChoices: true, load: () => import("./compare.js") },
  { path: "what-if", title: "What if", keepsChoices: true, load: () => import("./what_if.js") },
  { path: "jobs", title: "Jobs", keepsChoices: true, load: () => import("./jobs.js") },
  { path: "explore", title: "Explore", keepsChoices: true, load: () => import("./explore.js") },
  { path: "settings", title: "Settings", worksInWarmup: true, load: () => import("./settings.js") },
];
