// Two columns' table of counts as tiles: a mosaic plot, and a fluctuation plot.
import { replace, svg, textWidth } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { HEIGHT } from "./brushed_chart.js";
import { describeValues } from "./conditions.js";
import { levelsOf } from "./scales.js";
import { createSurface, fittedText } from "./surface.js";

const MOST_LEVELS = 12;
const GAP = 3;
const LINE = 15;
const TITLE = 20;
const LEADER = 12;
const LONGEST_LABEL = 180;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Cuts a length into parts in proportion to the counts, with gaps between. A count of 0 gets null. */
function cut(counts, length) {
  const room = length - GAP * (counts.filter(Boolean).length - 1);
  let start = 0;
  return counts.map((tally) => {
    const part = tally ? { start, size: (tally / sum(counts)) * room } : null;
    if (part) start += part.size + GAP;
    return part;
  });
}

/** Width is the first column's share, and height the second's share within it. */
function mosaic(table, width, height) {
  const across = cut(table.map((cells) => sum(cells.map((cell) => cell.shown))), width);
  const downs = table.map((cells) => cut(cells.map((cell) => cell.shown), height));
  const first = across.findIndex(Boolean);
  function place({ i, j, shown, selected }) {
    const box = { x: across[i].start, y: downs[i][j].start, width: Math.max(across[i].size, 1), height: Math.max(downs[i][j].size, 1) };
    // The labels at the side belong to the first tiles alone, so the others carry their own.
    return { box, part: { ...box, width: (box.width * selected) / shown }, isLabelled: i !== first };
  }
  return { across, down: downs[first], place, isShaded: true };
}

/** Each pair has the same slot, and its tile's area is its count. */
function fluctuation(table, width, height) {
  const [across, down] = [cut(table.map(() => 1), width), cut(table[0].map(() => 1), height)];
  const most = Math.max(...table.flat().map((cell) => cell.shown));
  function place({ i, j, shown, selected }) {
    const around = (rows) => {
      const [wide, tall] = [across[i].size, down[j].size].map((size) => rows && Math.max(size * Math.sqrt(rows / most), 2));
      return { x: across[i].start + (across[i].size - wide) / 2, y: down[j].start + (down[j].size - tall) / 2, width: wide, height: tall };
    };
    return { slot: around(most), box: around(shown), part: around(selected) };
  }
  return { across, down, place };
}

/** For each part there is: its `level`, its `middle`, and its label's `place`, moved as far as labels need. */
function apart(parts, length) {
  const labels = parts.flatMap((part, level) => (part ? [{ level, middle: part.start + part.size / 2 }] : []));
  labels.forEach((label, i) => (label.place = Math.max(label.middle, (labels[i - 1]?.place ?? -LINE / 2) + LINE)));
  labels.toReversed().forEach((label, i) => (label.place = Math.min(label.place, (labels[labels.length - i]?.place ?? length + LINE / 2) - LINE)));
  return labels;
}

const leader = (x1, y1, x2, y2) => svg("line", { class: "leader", x1, y1, x2, y2 });

function createTiles(label, layOut, hint, { selection, signal }) {
  const surface = createSurface("tiles", signal);
  let stop = null;

  function paint([first, second], width) {
    const [xs, ys] = [first, second].map((column) => levelsOf(column, MOST_LEVELS));
    const tally = selection.tally(xs.labels.length * ys.labels.length, (row) => xs.of(row) * ys.labels.length + ys.of(row));
    const table = xs.labels.map((_, i) => ys.labels.map((_, j) => ({ i, j, index: i * ys.labels.length + j })));
    const cells = table.flat().map((cell) => Object.assign(cell, tally[cell.index])).filter((cell) => cell.shown);
    if (!cells.length) return replace(surface.drawing);
    const roomFor = (labels, most) => Math.min(Math.max(...labels.map(textWidth)), most);
    const left = TITLE + roomFor(ys.labels, 0.32 * width) + LEADER + 4;
    const wide = width - left - 2;
    const isUpright = layOut(table, wide, 1).across.some((part, i) => part && part.size < textWidth(xs.labels[i]) + 4);
    const below = isUpright ? roomFor(xs.labels, LONGEST_LABEL) + LEADER + 6 : 22;
    const tall = Math.max(HEIGHT - TITLE - below, 220);
    const height = tall + below + TITLE;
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
      const what = `${describeValues(first, xs.values[cell.i])} and ${describeValues(second, ys.values[cell.j])}`;
      const title = `${what}: ${counted(cell.shown, "row")}${selection.count ? `, ${count(cell.selected)} ${selection.names.selected}` : ""}`;
      const choose = () => selection.choose([first.name, xs.values[cell.i]], [second.name, ys.values[cell.j]]);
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

    function tileLabel(cell) {
      const [{ box, isLabelled }, text] = [place(cell), ys.labels[cell.j]];
      const fits = box.height >= LINE && box.width >= textWidth(text);
      return isLabelled && fits && svg("text", { class: "inside", x: box.x + box.width / 2, y: box.y + box.height / 2 }, text);
    }

    const xLabels = apart(across, wide).map(({ level, middle, place: x }) => (isUpright
      ? [leader(middle, tall + 1, x, tall + LEADER), fittedText(xs.labels[level], LONGEST_LABEL, { class: "end", transform: `translate(${x} ${tall + LEADER + 2}) rotate(-90)` })]
      : fittedText(xs.labels[level], across[level].size, { x: middle, y: tall + 12 })));
    const yLabels = apart(down, tall).map(({ level, middle, place: y }) =>
      [leader(-1, middle, -LEADER, y), fittedText(ys.labels[level], left - TITLE - LEADER - 4, { class: "end", x: -LEADER - 2, y })]);
    replace(surface.drawing, svg("svg", { width, height, role: "group", "aria-label": label },
      svg("g", { transform: `translate(${left} 1)` }, cells.map(tile), cells.map(tileLabel), xLabels, yLabels,
        fittedText(first.title, wide, { class: "axis-title", x: wide / 2, y: height - 10 }),
        fittedText(second.title, tall, { class: "axis-title", transform: `translate(${8 - left} ${tall / 2}) rotate(-90)` }))));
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
