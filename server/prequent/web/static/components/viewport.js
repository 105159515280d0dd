// Panning and zooming a drawing inside an SVG element, by pointer, wheel or keyboard.
import { clamp } from "../lib/numbers.js";

const MARGIN = 16;
const LARGEST_FIT = 1.2;
const CLOSE_SCALE = 0.9;
const [SMALLEST_SCALE, LARGEST_SCALE] = [0.02, 3];
const ZOOM_STEP = 1.4;
const DRAG_PIXELS = 4;
const STEP_PIXELS = 60;

/**
 * Until the user moves it, the view keeps the last box that it was given in sight. `onMove` takes
 * the scale, and the part of the drawing that is in the frame.
 */
export function createViewport(frame, scene, onMove) {
  let view = { x: 0, y: 0, scale: 1 };
  let target = null;
  const pointers = new Map();
  let dragged = 0;

  function apply(next) {
    view = next;
    scene.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
    const { x, y, scale } = view;
    onMove(scale, { x: -x / scale, y: -y / scale, width: frame.clientWidth / scale, height: frame.clientHeight / scale });
  }

  /** Show the whole box; or, if its scale would be under `least`, a readable part around `centre`. */
  function show(box, { least = 0, centre } = {}) {
    target = [box, { least, centre }];
    const [width, height] = [frame.clientWidth - 2 * MARGIN, frame.clientHeight - 2 * MARGIN];
    if (width <= 0 || height <= 0) return;
    const fitting = Math.min(width / box.width, height / box.height, LARGEST_FIT);
    // If the box's whole width can be read, only its length needs panning.
    const across = Math.min(width / box.width, 1);
    const scale = fitting >= least ? fitting : across >= least ? across : CLOSE_SCALE;
    const middle = (start, size, available, wanted) => (size * scale <= available + 1
      ? start + size / 2
      : clamp(wanted, start + available / scale / 2, start + size - available / scale / 2));
    centreOn({ x: middle(box.x, box.width, width, centre?.x), y: middle(box.y, box.height, height, centre?.y) }, scale);
  }

  function centreOn({ x, y }, scale) {
    apply({ x: frame.clientWidth / 2 - scale * x, y: frame.clientHeight / 2 - scale * y, scale });
  }

  function goTo(point) {
    target = null;
    centreOn(point, view.scale);
  }

  function pan(x, y) {
    target = null;
    apply({ ...view, x: view.x + x, y: view.y + y });
  }

  function zoom(factor, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
    const scale = clamp(view.scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
    const ratio = scale / view.scale;
    target = null;
    apply({ x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio, scale });
  }

  const [zoomIn, zoomOut] = [() => zoom(ZOOM_STEP), () => zoom(1 / ZOOM_STEP)];

  function within(event) {
    const { left, top } = frame.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  frame.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, within(event));
    dragged = 0;
  });
  frame.addEventListener("pointermove", (event) => {
    if (!event.buttons || !pointers.has(event.pointerId)) return;
    const [was, now] = [pointers.get(event.pointerId), within(event)];
    pointers.set(event.pointerId, now);
    if ((dragged += Math.hypot(now.x - was.x, now.y - was.y)) < DRAG_PIXELS) return;
    frame.setPointerCapture(event.pointerId); // which also keeps the drag from clicking a node
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    const reach = (point) => Math.hypot(point.x - other.x, point.y - other.y) || 1;
    if (other) zoom(reach(now) / reach(was), other.x, other.y);
    else pan(now.x - was.x, now.y - was.y);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    frame.addEventListener(name, (event) => pointers.delete(event.pointerId));
  }
  frame.addEventListener("wheel", (event) => {
    // The page keeps the wheel until the drawing is clicked.
    if (!event.ctrlKey && !event.metaKey && !frame.contains(document.activeElement)) return;
    event.preventDefault();
    const { x, y } = within(event);
    zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 200), x, y);
  }, { passive: false });
  frame.addEventListener("keydown", (event) => {
    const act = {
      ArrowLeft: () => pan(STEP_PIXELS, 0), ArrowRight: () => pan(-STEP_PIXELS, 0),
      ArrowUp: () => pan(0, STEP_PIXELS), ArrowDown: () => pan(0, -STEP_PIXELS),
      "+": zoomIn, "=": zoomIn, "-": zoomOut,
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
  let size = { width: 0, height: 0 };
  new ResizeObserver(([{ contentRect: now }]) => {
    if (target) show(...target);
    else pan((now.width - size.width) / 2, (now.height - size.height) / 2);
    size = now;
  }).observe(frame);

  /** Whether a point of the drawing is in sight, and large enough. */
  function shows({ x, y }, least) {
    const [left, top] = [view.x + view.scale * x, view.y + view.scale * y];
    return view.scale >= least && left > 0 && top > 0 && left < frame.clientWidth && top < frame.clientHeight;
  }

  return { show, shows, zoomIn, zoomOut, goTo, get isMoved() { return target === null; } };
}
