// A diff's answer. The server draws it, with the code that draws the one-file report.
import { h, replace, svg } from "../lib/dom.js";
import { createLatest } from "../lib/latest.js";
import { errorNotice, notice } from "../components/parts.js";

function build([tag, attributes, text, ...children], isDrawn = false) {
  isDrawn ||= tag === "svg";
  return (isDrawn ? svg : h)(tag, attributes, text, children.map((child) => build(child, isDrawn)));
}

function save(report) {
  const href = URL.createObjectURL(new Blob([report], { type: "text/html" }));
  h("a", { href, download: "diff.html" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `show(ask)` takes a function of a signal that gives the server's reply, and `say` a hint in its place. */
export function createFindings(signal) {
  const element = h("section", { class: "stack tight", "aria-label": "Differences", "aria-live": "polite" });
  const latest = createLatest(signal);

  function show(ask, onReply) {
    replace(element, notice("Comparing…"));
    return latest.run(ask, (reply) => {
      replace(element, build(reply.drawing), h("p", null, h("button", { onclick: () => save(reply.report) }, "Save as one file")));
      onReply?.(reply);
    }, (error) => replace(element, errorNotice(error), error.code === "unavailable" && h("p", null, h("button", { onclick: () => show(ask, onReply) }, "Try again"))));
  }

  const say = (text) => latest.run(async () => text, () => replace(element, notice(text, "info")));

  return { element, show, say };
}
