// Which stretch of a stream to show: all of it, its latest part, or any other.
import { h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";

const [HOUR, DAY] = [3_600, 86_400];
const TIMES = [[HOUR, "hour"], [6 * HOUR, "6 hours"], [DAY, "day"], [7 * DAY, "week"], [30 * DAY, "30 days"], [365 * DAY, "year"]];
const ROWS = [1e4, 1e5, 1e6].map((rows) => [rows, `${count(rows)} rows`]);
const OTHER = "other";

/** Two inputs, for a stretch's ends. `onChange` takes [first, end] once they are in order. */
export function createSpanInputs(label, onChange) {
  const inputs = ["from", "to"].map((end) => h("input", { "aria-label": `${label}, ${end}`, onchange }));
  let [axis, shown] = [null, null];

  function onchange() {
    const span = inputs.map(({ value }) => (value ? axis.placeOf(value) : NaN));
    inputs[1].setCustomValidity(span[0] >= span[1] ? "The end must come after the start." : "");
    if (span[0] < span[1]) onChange(span);
  }

  /** What is being typed stays, unless the stretch is another. */
  function show(newAxis, span) {
    axis = newAxis;
    const values = span ? span.map(axis.toInput) : ["", ""];
    if (String(values) === shown) return;
    shown = String(values);
    inputs.forEach((input, end) => {
      if (input.type !== axis.input.type) Object.assign(input, axis.input);
      if (!input.value || !span || axis.placeOf(input.value) !== span[end]) input.value = values[end];
      input.setCustomValidity("");
    });
  }

  return { element: h("span", { class: "row span-inputs" }, inputs[0], h("span", { class: "muted" }, "to"), inputs[1]), show };
}

/** `update(axis, stream)` gives the stretch to show. The latest hour is the data's, and not the viewer's. */
export function createRangePicker(label, onChange) {
  const choice = h("select", { "aria-label": label, onchange: () => pick(choice.value === OTHER ? span : null) });
  const inputs = createSpanInputs(label, pick);
  const element = h("span", { class: "row range-picker", hidden: true }, inputs.element, choice);
  let [span, other] = [null, null];

  function pick(picked) {
    other = picked;
    if (picked) choice.value = OTHER;
    onChange();
  }

  function update(axis, [first, end]) {
    const [lengths, chosen] = [(axis.isTimed ? TIMES : ROWS).filter(([length]) => length < end - first), choice.value];
    const choices = [["", axis.isTimed ? "All time" : "All rows"], ...lengths.map(([length, text]) => [String(length), `Last ${text}`]), [OTHER, "Other…"]];
    redraw(choice, choices, () => choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
    span = other ?? [choice.value ? end - choice.value : first, end];
    [element.hidden, inputs.element.hidden] = [false, !other];
    inputs.show(axis, other);
    return span;
  }

  return { element, update, pick };
}
