// An element that is painted again whenever its width or the theme changes.
import { h, onRestyle, svg, textWidth } from "../lib/dom.js";
import { shorten } from "../lib/format.js";

/** Gives `element`, and `show(paint)`, where `paint` takes the width. */
export function createSurface(className, height, signal) {
  const element = h("div", { class: `surface ${className}`, style: { height: `${height}px` } });
  let paint = null;
  const repaint = () => element.clientWidth && paint?.(element.clientWidth);
  onRestyle(element, repaint, signal);
  function show(next) {
    paint = next;
    repaint();
  }
  return { element, show };
}

/** Text that is cut to fit `available` pixels, with the whole as its tooltip. */
export function fittedText(text, available, attributes) {
  let most = Math.min([...text].length, 60);
  while (most > 2 && textWidth(shorten(text, most)) > available) most -= 1;
  return svg("text", attributes, svg("title", null, text), shorten(text, most));
}
