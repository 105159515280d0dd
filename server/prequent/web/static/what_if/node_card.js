// A node's states as bars to click: the posterior, against a mark at the prior.
import { labelsOf } from "../lib/bins.js";
import { arrange, h, replace, setStyle, textWidth } from "../lib/dom.js";
import { fixed, percent } from "../lib/format.js";
import { ascending } from "../lib/numbers.js";

const FEW_STATES = 8;
export const VISIBLE_CHANGE = 0.0005;

/** Only what is certain or impossible reads as 100% or 0%. */
export function chance(share) {
  if (share > 0 && share < VISIBLE_CHANGE) return "<0.1%";
  if (share === 0 || share > 1 - 1e-12) return percent(share, 0);
  return share >= 1 - VISIBLE_CHANGE ? ">99.9%" : percent(share);
}

export const points = (change) => `${change > 0 ? "+" : "−"}${fixed(100 * Math.abs(change), 1)}`;

/** Gives `element`, `states`, their `labels`, and `show({ prior, posterior, errors, given })`. `onPick` takes a state and the event. */
export function createNodeCard({ name, states, kind }, onPick) {
  const labels = labelsOf({ kind, states });
  const style = { "--label": `${Math.max(...labels.map(textWidth), 40) * 1.1 + 6}px` };
  const [mark, list] = [h("span"), h("div")];
  const more = states.length > FEW_STATES + 1 && h("button", { class: "link small", onclick: toggle });
  const search = more && h("input", {
    type: "search", placeholder: `Search ${states.length} states`, "aria-label": `Search the states of ${name}`, oninput: () => show(shown),
  });
  const nothing = more && h("p", { class: "muted small", hidden: true }, "No state matches.");
  const element = h("section", { class: "node-card", "aria-label": name, tabindex: -1, style },
    h("header", null, h("h3", { title: name }, name), mark), search, list, nothing, more);
  const rows = new Map();
  let [isOpen, shown] = [false, {}];

  function rowOf(code) {
    if (!rows.has(code)) {
      const [value, change] = [h("span", { class: "value" }), h("span", { class: "shift" })];
      const button = h("button", { class: "state", onclick: (event) => onPick(states[code], event) },
        h("span", { class: "label" }, labels[code]), h("span", { class: "bar" }, h("i"), h("b")), value, change);
      rows.set(code, { button, value, change });
    }
    return rows.get(code);
  }

  /** Of many states, those that were searched for, and of these the likeliest before or after. */
  function listed() {
    const wanted = search ? search.value.trim().toLowerCase() : "";
    const codes = [...states.keys()].filter((code) => states[code].toLowerCase().includes(wanted));
    if (!more) return codes;
    [nothing.hidden, more.hidden] = [codes.length > 0, codes.length <= FEW_STATES];
    more.textContent = isOpen ? "Show the likeliest only" : `Show all ${codes.length} ${wanted ? "matches" : "states"}`;
    if (isOpen) return codes;
    const weight = (code) => Math.max(shown.prior?.[code] ?? 0, shown.posterior?.[code] ?? 0) + (states[code] === shown.given?.state) + (states[code].toLowerCase() === wanted);
    return ascending(codes.sort((a, b) => weight(b) - weight(a)).slice(0, FEW_STATES));
  }

  function toggle() {
    isOpen = !isOpen;
    show(shown);
  }

  function show(next) {
    const { prior, posterior, errors, given } = (shown = next);
    element.dataset.given = given?.mode ?? "";
    replace(mark, given ? { observe: "Observed", set: "Set" }[given.mode] : kind === "context" && "Context");
    const buttons = listed().map((code) => {
      const { button, value, change } = rowOf(code);
      const [before, now] = [prior?.[code], given ? Number(states[code] === given.state) : posterior?.[code]];
      const moved = !given && Math.abs(now - before) >= VISIBLE_CHANGE;
      button.setAttribute("aria-pressed", states[code] === given?.state);
      button.title = [states[code], prior && `before: ${chance(before)}`, errors?.length && `standard error: ${percent(errors[code], 2)}`]
        .filter(Boolean).join("\n");
      setStyle(button, { "--now": now ?? 0, "--before": before ?? 0 });
      value.textContent = now === undefined ? "–" : `${errors?.length ? "≈" : ""}${chance(now)}`;
      change.textContent = moved ? points(now - before) : "";
      change.classList.toggle("down", now < before);
      return button;
    });
    arrange(list, buttons);
  }

  return { element, states, labels, show };
}
