// A chart's horizontal axis: event time on the data's own clock, or else rows.
// A place on it is in seconds since 1970, or is a row's number.
import { count, counted, duration, zone } from "./format.js";

const DAY = 86_400;
// By the milliseconds between ticks. With years, Plotly's own labels of days overlap on a phone.
const TICKS = [{ dtickrange: [1_000, 59_999], value: "%H:%M:%S\n%-d %b" }, { dtickrange: [60_000, 1000 * DAY - 1], value: "%H:%M\n%-d %b" }];
const calendar = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", weekday: "short", day: "numeric", month: "short", year: "numeric" });

export const secondsOf = (stamp) => Date.parse(stamp) / 1000;
export const stampOf = (seconds) => new Date(1000 * seconds).toISOString();

const ROWS = {
  isTimed: false,
  at: (row) => row,
  placeOf: (x) => Math.round(Number(x)),
  words: (row) => `row ${count(row)}`,
  length: (rows) => counted(rows, "row"),
  layout: { type: "linear", title: { text: "Row" }, exponentformat: "SI", hoverformat: ",d" },
  input: { type: "number", min: 0 },
  toInput: String,
};

/** `at` gives Plotly's x for a place, and `placeOf` takes it back, as it does an input's value. */
export function axisOf({ isTimed, utcOffsetSeconds: offset = 0 }) {
  if (!isTimed) return ROWS;
  const wall = (seconds) => stampOf(seconds + offset);
  const clock = (seconds) => wall(seconds).slice(11, 16);
  const date = (seconds) => calendar.format(1000 * (seconds + offset)).replace(",", "").replace(` ${new Date().getFullYear()}`, "");
  return {
    isTimed,
    offset,
    zone: zone(offset),
    at: (seconds) => wall(seconds).slice(0, -1),
    placeOf(x) {
      const [day, time = "00"] = String(x).split(/[T ]/);
      return Math.round(secondsOf(`${day}T${time.includes(":") ? time : `${time}:00`}Z`)) - offset;
    },
    /** Without the year if it is this one, and without the date if it is that of `near`. */
    words: (seconds, near) => (Math.floor((seconds + offset) / DAY) === Math.floor((near + offset) / DAY) ? clock(seconds) : `${clock(seconds)}, ${date(seconds)}`),
    length: duration,
    layout: { type: "date", title: { text: `Time (${zone(offset)})` }, hoverformat: "%a %-d %b %Y %H:%M", tickformatstops: TICKS },
    input: { type: "datetime-local", step: 1 },
    toInput: (seconds) => wall(seconds).slice(0, 19),
  };
}
