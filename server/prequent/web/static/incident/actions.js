// What someone who was paged can do: acknowledge, accept, dismiss or mute, each in one click.
import { h, redraw, replace } from "../lib/dom.js";
import { listed, time } from "../lib/format.js";
import { errorNotice, notice } from "../components/parts.js";
import { sliceOf } from "../monitor/incidents.js";

const LONGEST_NOTE = 1000;
const LENGTHS = [["1h", "1 hour"], ["4h", "4 hours"], ["1d", "1 day"], ["7d", "7 days"], ["", "good"]];

/** "amount where country is DE" */
function muted({ column, where }) {
  const slice = sliceOf({ where });
  return `${column || (slice ? "any alert" : "every alert of the model")}${slice && ` where ${slice}`}`;
}

/** A mute for each column and slice that the incident blames. */
function mutesFor({ alerts }) {
  const mutes = alerts.map(({ node, where }) => ({ column: node, where }));
  return [...new Map(mutes.map((mute) => [muted(mute), mute])).values()];
}

/** The mutes in force, which a reader sees too. */
export const muteNotices = (mutes, offset) => mutes.map((mute) =>
  notice(`Muted: no pages for ${muted(mute)}, ${mute.expireTime ? `until ${time(mute.expireTime, offset)}` : "for good"}.`));

/** Gives the `bar` of buttons, the `options` that they take, and `update(record)`. */
export function createActions(actions, refresh) {
  const note = h("input", { placeholder: "Note (optional)", "aria-label": "Note", maxlength: LONGEST_NOTE, oninput: draw });
  const length = h("select", { "aria-label": "Length of a mute", onchange: draw }, LENGTHS.map(([value, text]) => h("option", { value }, `Mute for ${text}`)));
  const [buttons, meanings, outcome] = [h("div", { class: "buttons" }), h("p", { class: "muted small" }), h("div", { role: "status", hidden: true })];
  let [record, isBusy] = [null, false];

  async function act(action) {
    if (isBusy) return;
    isBusy = true;
    buttons.setAttribute("aria-busy", true);
    try {
      await action(note.value);
      [note.value, outcome.hidden] = ["", true];
    } catch (error) {
      outcome.hidden = error.name === "AbortError";
      if (!outcome.hidden) replace(outcome, errorNotice(error));
    }
    await refresh();
    buttons.removeAttribute("aria-busy");
    isBusy = false;
  }

  function draw() {
    const { incident, mutes } = record;
    const [{ id }, wanted] = [incident.alerts[0], mutesFor(incident)];
    const isWholeModel = wanted.some(({ column, where }) => !column && !where.length);
    const settle = (as) => async (text) => {
      await actions.settle(id, as, text);
      if (!incident.acknowledged) await actions.acknowledge(id, "");
    };
    const each = (items, action) => async (text) => {
      for (const item of items) await action(item, text);
    };
    const offered = [
      [incident.acknowledged ? "Save note" : "Acknowledge", !incident.acknowledged || note.value !== "", (text) => actions.acknowledge(id, text)],
      ["Accept", incident.state === "open", settle("accepted")],
      ["Dismiss", incident.outcome !== "dismissed", settle("dismissed")],
      ["Unmute", mutes.length > 0, each(mutes, actions.unmute)],
      [`Mute ${isWholeModel ? "model " : ""}${length.value.replace(/\D/, " $&")}`.trim(), !mutes.length || (incident.state === "open" && !incident.muted),
        each(wanted, (mute, text) => actions.mute({ ...mute, ttl: length.value, note: text }))],
    ].filter(([, isOffered]) => isOffered);
    redraw(buttons, [offered.map(([text]) => text), id, wanted, mutes], () => offered.map(([text, , action]) =>
      h("button", { class: text === "Acknowledge" && "primary", "data-key": text.split(" ")[0], onclick: () => act(action) }, text)));
    meanings.textContent = `Acknowledge says that you have seen it. Accept makes it the new normal. Dismiss calls it false, and raises the bar for its like. Mute stops the pages for ${listed(wanted.map(muted))}.`;
  }

  function update(latest) {
    record = latest;
    draw();
  }

  return {
    bar: h("div", { class: "action-bar stack tight", role: "group", "aria-label": "Actions" }, outcome, buttons),
    options: h("div", { class: "stack tight" }, h("div", { class: "row action-options" }, note, length), meanings),
    update,
  };
}
