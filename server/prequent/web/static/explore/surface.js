// An element that is painted again whenever its width or the theme changes.
import { h, onRestyle, svg, textWidth } from "../lib/dom.js";
import { shorten } from "../lib/format.js";

/** Gives `element`, and `show(paint)`, where `paint` takes the width and fills `drawing`. */
export function createSurface(className, signal) {
  // The ruler has no height, so it does not report the heights that painting itself makes.
  const [ruler, drawing] = [h("div", { class: "ruler" }), h("div", { class: "drawing" })];
  let paint = null;
  const repaint = () => ruler.clientWidth && paint?.(ruler.clientWidth);
  onRestyle(ruler, repaint, signal);
  function show(next) {
    paint = next;
    repaint();
  }
  return { element: h("div", { class: `surface ${className}` }, ruler, drawing), drawing, show };
}

/** Text that is cut to fit `available` pixels, with the whole as its tooltip. */
export function fittedText(text, available, attributes) {
  let most = Math.min([...text].length, 60);
  while (most > 2 && textWidth(shorten(text, most)) > available) most -= 1;
  return svg("text", attributes, svg("title", null, text), shorten(text, most));
}
