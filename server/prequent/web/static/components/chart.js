// Plotly, loaded on first use and themed. Every string given to it is escaped here, and only here.
import { h, onRestyle, replace } from "../lib/dom.js";
import { empty } from "./parts.js";

let loading = null;

function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    if (window.Plotly) return resolve(); // a report has it inline
    document.head.append(h("script", { src: "plotly.min.js", onload: resolve, onerror: reject }));
  });
  return loading;
}

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%{": "%&#123;" };
const escaped = (text) => text.replace(/[&<>]|%\{/g, (found) => ENTITIES[found]);
const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Plotly's own markup, around values that stay text: markup`${name}<br>%{y}<extra></extra>` */
export function markup(parts, ...values) {
  return () => parts.reduce((text, part, i) => text + escaped(String(values[i - 1])) + part);
}

/** A colour of the stylesheet, which follows the theme: color("accent"), color("bad", 0.2) */
export function color(name, opacity = 1) {
  return () => {
    const digits = token(name).slice(1).replace(/^(.)(.)(.)$/, "$1$1$2$2$3$3");
    return `rgba(${digits.match(/../g).map((pair) => parseInt(pair, 16))},${opacity})`;
  };
}

function prepared(value) {
  if (typeof value === "string") return escaped(value);
  if (typeof value === "function") return value();
  if (Array.isArray(value)) return value.map(prepared);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, prepared(field)]));
}

function themed(layout) {
  const axis = {
    gridcolor: color("border", 0.6), linecolor: color("border"), zerolinecolor: color("line"),
    automargin: true, title: { standoff: 8 },
  };
  const defaults = {
    font: { family: token("font"), size: 12, color: color("muted") },
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    colorway: [color("accent")],
    hoverlabel: { bgcolor: color("surface"), bordercolor: color("line"), font: { color: color("text") } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: axis, yaxis: axis,
  };
  const margin = { l: 8, r: 8, t: 8, b: 8 };
  return { template: { layout: defaults }, margin, showlegend: false, uirevision: 1, ...layout };
}

/**
 * A chart with `element`, `draw(traces, layout, config)` and `on(plotlyEvent, listener)`. Redrawing
 * keeps the zoom. Events carry escaped strings, so identify points by number. `signal` frees it.
 */
export function createChart({ label, height = 260, signal }) {
  const element = h("div", { class: "chart", role: "img", "aria-label": label, style: { height: `${height}px` } });
  let unbound = [];
  let latest = null;

  async function render() {
    try {
      await loadPlotly();
    } catch {
      loading = null;
      return replace(element, empty("The chart library could not be loaded."));
    }
    if (signal.aborted || !element.clientWidth) return;
    if (!element.data) replace(element);
    const [traces, layout, config] = latest;
    const size = { width: element.clientWidth, height: element.clientHeight };
    const settings = { displayModeBar: false, showTips: false, typesetMath: false, ...config };
    await Plotly.react(element, prepared(traces), prepared({ ...themed(layout), ...size }), settings);
    for (const [name, listener] of unbound) element.on(name, listener);
    unbound = [];
  }

  onRestyle(element, () => latest && render(), signal);
  signal.addEventListener("abort", () => window.Plotly?.purge(element));

  return {
    element,
    draw(traces, layout, config = {}) {
      latest = [traces, layout, config];
      return render();
    },
    on(name, listener) {
      if (element.on) element.on(name, listener);
      else unbound.push([name, listener]);
    },
  };
}
