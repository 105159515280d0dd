// Small parts. A tone is "good", "warn", "bad", "info" or nothing.
import { h, redraw } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const notice = (content, tone = "") => h("p", { class: `notice ${tone}` }, content);
export const empty = (...content) => h("p", { class: "empty" }, content);

/** A titled panel. `tools` go to the right of the title. */
export function card({ title, tools, className = "" }, ...content) {
  const header = h("header", null, h("h2", null, title), tools && h("div", { class: "row" }, tools));
  return h("section", { class: `card ${className}`, "aria-label": title }, header, content);
}

/** An API's error in words. Any other is a bug, and also goes to the console. */
export function errorNotice(error) {
  if (typeof error.code !== "string") console.error(error);
  return h("p", { class: "notice bad", role: "alert" }, capitalized(error.message));
}

/** Show why a poll failed, unless the server is away, which the page's banner says. */
export function showProblem(element, error) {
  if (error.code === "unavailable") return;
  element.hidden = false;
  redraw(element, error.message, () => errorNotice(error));
}

/** facts([[name, value]]) leaves out the empty values. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h("dl", { class: "facts" }, given.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

/** legend([{ label, fill, dashed }]) */
export function legend(entries) {
  const swatch = ({ fill, dashed }) => h("i", { class: dashed && "dashed", style: { background: fill } });
  return h("div", { class: "legend" }, entries.map((entry) => h("span", null, swatch(entry), entry.label)));
}

/** Ask before something that cannot be undone. Resolves to whether the user agreed. */
export function confirmed({ title, text, action }) {
  const dialog = h("dialog", { "aria-label": title });
  const button = (label, value, more) =>
    h("button", { onclick: () => dialog.close(value), ...more }, label);
  const buttons = [button("Cancel", "", { autofocus: true }), button(action, "yes", { class: "danger" })];
  dialog.append(
    h("div", { class: "stack" }, h("h2", null, title), h("p", null, text), h("div", { class: "row spread" }, buttons)),
  );
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
