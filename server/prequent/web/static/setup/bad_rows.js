// The rows that were set aside, each with its place and its reason.
import { call } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { count, counted, time } from "../lib/format.js";
import { sum } from "../lib/numbers.js";
import { poll } from "../lib/poll.js";

const POLL_SECONDS = 30;

const placeOf = ({ line, row, partition, offset }) =>
  (partition !== undefined ? `${partition}, at ${count(offset)}` : line ? `Line ${count(line)}` : `Row ${count(row)}`);

/** `listed` are some of the `total`: a file's first, or a feed's last. */
export function badRows(listed, total, which = "first") {
  return [
    h("div", { class: "scroll bad-rows" }, h("table", { "aria-label": "Rows that were set aside" },
      h("tbody", null, listed.map((bad) => h("tr", null, h("th", { scope: "row" }, placeOf(bad)), h("td", null, bad.reason)))))),
    listed.length < total && h("p", { class: "small" }, `These are the ${which} ${count(listed.length)}.`),
  ];
}

/** For a model's page: those of its files and feeds. Gives `element`, and `refresh()` for when it has new rows. */
export function createSetAside(name, signal) {
  const [summary, body] = [h("summary"), h("div", { class: "stack tight" })];
  const element = h("details", { class: "set-aside", hidden: true }, summary, body);
  let polling = null;

  async function read() {
    const [{ uploads }, { feeds }] = await Promise.all(["ListUploads", "ListFeeds"].map((method) => call(method, { parent: name }, { signal })));
    const fed = feeds.filter(({ setAside }) => setAside > 0);
    const total = sum([...uploads, ...fed].map(({ setAside }) => Number(setAside)));
    element.hidden = !total;
    summary.textContent = `${counted(total, "row")} could not be read, and ${total === 1 ? "was" : "were"} set aside`;
    redraw(body, [uploads, fed.map(({ id, setAside }) => [id, setAside])], () => [
      uploads.map((upload) => [
        h("h3", null, `${upload.fileName || "A file"}, posted ${time(upload.createTime)}: ${count(upload.setAside)} of ${counted(upload.rows, "row")}`),
        badRows(upload.badRows, upload.setAside),
      ]),
      fed.map((feed) => [h("h3", null, `The feed ${feed.id}: ${counted(feed.setAside, "row")}`), badRows(feed.latestSetAside.toReversed(), feed.setAside, "last")]),
    ]);
  }

  // The page's own poll tells of a server that is away, or a model that has gone.
  const start = () => poll(read, { seconds: POLL_SECONDS, signal, onError: () => (element.hidden = true) });
  return { element, refresh: () => (polling ? polling.soon() : (polling = start())) };
}
