// Building elements. Strings always become text, so nothing from a user is ever read as markup.

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") setStyle(element, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  return replace(element, children);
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

/** Give an element other children. Arrays are flattened, and null, false and "" are skipped. */
export function replace(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

const drawn = new WeakMap();

/**
 * Fill an element with `build()`, unless `data` is as it was last time. Focus returns to the
 * element that has the same `data-key`.
 */
export function redraw(element, data, build) {
  const signature = JSON.stringify(data);
  if (drawn.has(element) && drawn.get(element) === signature) return;
  drawn.set(element, signature);
  keepingFocus(element, () => replace(element, build()));
}

export function keepingFocus(element, change) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  change();
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Add a stylesheet once, and resolve when it applies. `url` is relative to the page. */
export function loadStyles(url) {
  if (document.querySelector(`link[href="${url}"]`)) return Promise.resolve();
  return new Promise((done) => {
    document.head.append(h("link", { rel: "stylesheet", href: url, onload: done, onerror: done }));
  });
}
