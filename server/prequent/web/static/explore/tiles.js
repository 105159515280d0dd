// Two columns' table of counts as tiles: a mosaic plot, and a fluctuation plot.
import { replace, svg, textWidth } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { HEIGHT } from "./brushed_chart.js";
import { describeLevel, levelsOf } from "./scales.js";
import { createSurface, fittedText } from "./surface.js";

const MOST_LEVELS = 12;
const GAP = 3;
const LINE = 13;
const TITLE = 20;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Cuts a length into parts in proportion to the counts, with gaps between. */
function cut(counts, length) {
  const total = sum(counts);
  let start = 0;
  return counts.map((tally) => {
    const part = { start, size: (tally / total) * (length - GAP * (counts.length - 1)) };
    start += part.size + GAP;
    return part;
  });
}

/** Width is the first column's share, and height the second's share within it. */
function mosaic(table, width, height) {
  const across = cut(table.map((cells) => sum(cells.map((cell) => cell.all))), width);
  const downs = table.map((cells) => cut(cells.map((cell) => cell.all), height));
  function place({ i, j, all, selected }) {
    const box = { x: across[i].start, y: downs[i][j].start, width: Math.max(across[i].size, 1), height: Math.max(downs[i][j].size, 1) };
    return { box, part: { ...box, width: (box.width * selected) / all } };
  }
  return { across, down: downs[0], place, isShaded: true };
}

/** Each pair has the same slot, and its tile's area is its count. */
function fluctuation(table, width, height) {
  const [across, down] = [cut(table.map(() => 1), width), cut(table[0].map(() => 1), height)];
  const most = Math.max(...table.flat().map((cell) => cell.all));
  function place({ i, j, all, selected }) {
    const around = (rows) => {
      const [wide, tall] = [across[i].size, down[j].size].map((size) => rows && Math.max(size * Math.sqrt(rows / most), 2));
      return { x: across[i].start + (across[i].size - wide) / 2, y: down[j].start + (down[j].size - tall) / 2, width: wide, height: tall };
    };
    return { slot: around(most), box: around(all), part: around(selected) };
  }
  return { across, down, place };
}

/** The middles of the parts, moved apart as far as labels need. */
function apart(parts, length) {
  const places = parts.map(({ start, size }) => start + size / 2);
  places.forEach((place, i) => (places[i] = Math.max(place, (places[i - 1] ?? -LINE / 2) + LINE)));
  for (let i = places.length - 1; i >= 0; i--) places[i] = Math.min(places[i], (places[i + 1] ?? length + LINE / 2) - LINE);
  return places;
}

function createTiles(label, layOut, hint, { selection, signal }) {
  const surface = createSurface("tiles", HEIGHT, signal);
  let stop = null;

  function paint([first, second], width) {
    const [xs, ys] = [first, second].map((column) => levelsOf(column, MOST_LEVELS));
    const cellOf = (row) => xs.of(row) * ys.labels.length + ys.of(row);
    const tally = selection.tally(xs.labels.length * ys.labels.length, cellOf);
    const table = xs.labels.map((_, i) => ys.labels.map((_, j) => ({ i, j, index: i * ys.labels.length + j })));
    const cells = table.flat().map((cell) => Object.assign(cell, tally[cell.index])).filter((cell) => cell.all);
    const roomFor = (labels, most) => Math.min(Math.max(...labels.map(textWidth)), most);
    const left = TITLE + roomFor(ys.labels, width / 4) + 8;
    const wide = width - left - 2;
    const isSlanted = layOut(table, wide, 1).across.some(({ size }, i) => size + GAP < Math.min(textWidth(xs.labels[i]), 100));
    const tall = HEIGHT - TITLE - (isSlanted ? 0.71 * roomFor(xs.labels, 100) + 16 : 22);
    const { across, down, place, isShaded } = layOut(table, wide, tall);
    if (!cells.some((cell) => cell.index === stop)) stop = cells[0].index;

    function move({ i, j }, [right, lower]) {
      const ahead = (cell) => (cell.i - i) * right + (cell.j - j) * lower;
      const distance = (cell) => Math.abs(cell.i - i) + Math.abs(cell.j - j);
      const [next] = cells.filter((cell) => ahead(cell) > 0).sort((a, b) => distance(a) - distance(b));
      if (next) surface.element.querySelector(`[data-key="${next.index}"]`).focus();
    }

    function tile(cell) {
      const { slot, box, part } = place(cell);
      const what = `${describeLevel(first, xs.labels[cell.i])} and ${describeLevel(second, ys.labels[cell.j])}`;
      const title = `${what}: ${counted(cell.all, "row")}${selection.count ? `, ${count(cell.selected)} selected` : ""}`;
      const choose = () => selection.choose((row) => cellOf(row) === cell.index, what);
      const shade = isShaded && 0.2 + (0.4 * cell.j) / Math.max(ys.labels.length - 1, 1);
      return svg("g", {
        class: "tile", role: "button", "aria-label": title, "data-key": cell.index, tabindex: cell.index === stop ? 0 : -1,
        onclick: choose,
        onkeydown(event) {
          stop = cell.index;
          if (["Enter", " "].includes(event.key)) choose();
          else if (Object.hasOwn(STEPS, event.key)) move(cell, STEPS[event.key]);
          else return;
          event.preventDefault();
        },
      },
      svg("title", null, title), slot && svg("rect", { class: "slot", ...slot }),
      svg("rect", { class: "all", ...box, style: { "fill-opacity": shade || undefined } }),
      cell.selected > 0 && svg("rect", { class: "selected", ...part }));
    }

    const xLabels = apart(across, wide).map((x, i) => isSlanted
      ? fittedText(xs.labels[i], 100, { class: "end", transform: `translate(${x} ${tall + 9}) rotate(-45)` })
      : fittedText(xs.labels[i], across[i].size + GAP, { x, y: tall + 12 }));
    const yLabels = apart(down, tall).map((y, j) => fittedText(ys.labels[j], left - TITLE - 8, { class: "end", x: -6, y }));
    const drawing = svg("svg", { width, height: HEIGHT, role: "group", "aria-label": label },
      svg("g", { transform: `translate(${left} 1)` }, cells.map(tile), xLabels, yLabels,
        fittedText(first.name, wide, { class: "axis-title", x: wide / 2, y: HEIGHT - 10 }),
        fittedText(second.name, tall, { class: "axis-title", transform: `translate(${8 - left} ${tall / 2}) rotate(-90)` })));
    replace(surface.element, drawing);
  }

  function draw(columns) {
    surface.show((width) => paint(columns, width));
    return hint;
  }

  return { element: surface.element, draw };
}

export const createMosaic = (context) =>
  createTiles("Mosaic plot", mosaic, "Click a tile. If the two were independent, the gaps would line up.", context);
export const createFluctuation = (context) =>
  createTiles("Fluctuation plot", fluctuation, "Click a tile. Its area is its number of rows.", context);
