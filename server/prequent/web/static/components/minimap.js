// A small map of a whole graph, which marks the part in view, and moves it on a click or drag.
import { replace, setStyle, svg } from "../lib/dom.js";
import { clamp } from "../lib/numbers.js";

const MARK_SHARE = 1 / 40;
const FEW_MARKS = 16;

/** Gives `element`, `draw(whole, boxes)` and `showView(part)`. A box is given by its centre. */
export function createMinimap(onPick) {
  const [marks, view] = [svg("g"), svg("rect", { class: "view" })];
  const element = svg("svg", { class: "minimap", "aria-hidden": "true", onpointerdown: pick, onpointermove: pick }, view, marks);
  let whole = { width: 0, height: 0 };

  function pick(event) {
    if (event.type === "pointerdown") element.setPointerCapture(event.pointerId);
    if (!element.hasPointerCapture(event.pointerId)) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(element.getScreenCTM().inverse());
    onPick({ x: clamp(x, 0, whole.width), y: clamp(y, 0, whole.height) });
  }

  /** A box with a `mark`, which is a colour, is a dot that is large enough to be seen. */
  function draw({ width, height }, boxes) {
    whole = { width, height };
    const marked = boxes.filter(({ mark }) => mark);
    const r = MARK_SHARE * Math.max(width, height) * Math.min(Math.sqrt(FEW_MARKS / marked.length), 1);
    element.setAttribute("viewBox", `${-r} ${-r} ${width + 2 * r} ${height + 2 * r}`);
    const outline = (box) => `M${box.x - box.width / 2} ${box.y - box.height / 2}h${box.width}v${box.height}h${-box.width}z`;
    replace(marks, svg("path", { d: boxes.map(outline).join("") }),
      marked.map(({ x, y, mark }) => svg("circle", { cx: x, cy: y, r, style: { fill: mark } })));
  }

  function showView(part) {
    for (const [name, value] of Object.entries(part)) view.setAttribute(name, value);
    const isWhole = part.x <= 0 && part.y <= 0 && part.x + part.width >= whole.width && part.y + part.height >= whole.height;
    setStyle(element, { display: isWhole ? "none" : undefined });
  }

  return { element, draw, showView };
}
