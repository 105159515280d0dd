// Form controls. A choice is [value, label], and its value may be of any type.
import { h } from "../lib/dom.js";

export function dropdown(label, choices, current, onChoose) {
  const options = choices.map(([value, text]) => h("option", { selected: value === current }, text));
  const onchange = (event) => onChoose(choices[event.target.selectedIndex][0]);
  return h("select", { "aria-label": label, "data-key": label, onchange }, options);
}

/** Joined buttons, of which one is pressed. */
export function segmented(label, choices, current, onChoose) {
  const buttons = choices.map(([value, text]) => h("button", {
    type: "button", "aria-pressed": String(value === current), "data-key": text,
    onclick({ currentTarget }) {
      for (const button of buttons) button.setAttribute("aria-pressed", button === currentTarget);
      onChoose(value);
    },
  }, text));
  return h("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
}

/** Something that was added, and that a click takes away. */
export function chip(text, onRemove, className = "") {
  const attributes = { class: `chip ${className}`, "aria-label": `Remove ${text}`, title: `Remove ${text}`, onclick: onRemove };
  return h("button", attributes, h("span", null, text), "×");
}

export const field = (label, control) => h("label", { class: "field" }, h("span", null, label), control);
