// Building elements. Strings always become text, so nothing from a user is ever read as markup.

const dark = matchMedia("(prefers-color-scheme: dark)");
const ruler = document.createElement("canvas").getContext("2d");

function toFragment(children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  return fragment;
}

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") setStyle(element, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  element.append(toFragment(children));
  return element;
}

/** h("a", { href, class: "x", onclick, style: { "max-width": "9px" } }, "text", child, [more]) */
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** The same, for SVG. */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The policy forbids style attributes, but not this. An undefined value is removed. */
export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value ?? "");
}

/**
 * Give an element other children. Arrays are flattened, and null, false and "" are skipped. Focus
 * stays where it was, or goes to the new element that has the same `data-key`.
 */
export function replace(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren(toFragment(children));
  const key = focused?.dataset.key;
  const heir = key ? element.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
  (element.contains(focused) ? focused : heir)?.focus({ preventScroll: true });
  return element;
}

/** The same, unless it has just these elements already: moving one would break a click on it. */
export function arrange(element, children) {
  const isSame = children.length === element.children.length && children.every((child, i) => child === element.children[i]);
  if (!isSame) replace(element, children);
}

const drawn = new WeakMap();

/** Fill an element with `build()`, unless `data` is as it was last time. */
export function redraw(element, data, build) {
  const signature = JSON.stringify(data);
  if (drawn.has(element) && drawn.get(element) === signature) return;
  drawn.set(element, signature);
  replace(element, build());
}

/** Call `repaint` whenever the element's size or the theme changes, until `signal` aborts. */
export function onRestyle(element, repaint, signal) {
  const resizing = new ResizeObserver(repaint);
  resizing.observe(element);
  dark.addEventListener("change", repaint, { signal });
  signal.addEventListener("abort", () => resizing.disconnect());
}

/** How wide a label is, in pixels. */
export function textWidth(text) {
  ruler.font = '500 12px system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';
  return Math.ceil(ruler.measureText(text).width);
}
