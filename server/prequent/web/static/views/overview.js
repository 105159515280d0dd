import { listAll } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";

export async function showOverview(root, signal) {
  const models = await listAll("ListModels", {}, "models", { signal });
  replace(root, models.map(({ name }) => h("p", null, h("a", { href: `#/${name}` }, name))));
}
