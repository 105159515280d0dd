// What the monitor view reads and does, through the API. A report has a stand-in for this.
import { may } from "../lib/access.js";
import { call } from "../lib/api.js";
import { stampOf } from "../lib/axis.js";
import { modelLink } from "../lib/router.js";

const INCIDENTS_PER_PAGE = 500;
const READS_BETWEEN_WHOLE_LISTS = 20;
const CONFIGURATIONS_PER_PAGE = 2000;
const VERSIONS_SHOWN = 20;

/** GetTrace's bounds for a stretch of a trace's stream, or null if that is all of it. */
export function boundsOf({ isTimed, streamStart, streamEnd }, [first, end]) {
  if (!isTimed || (first <= streamStart && end >= streamEnd)) return null;
  return { firstTime: stampOf(first), ...(end < streamEnd && { endTime: stampOf(end) }) };
}

export function liveSource({ id, name, signal }) {
  const ask = (method, request) => call(method, request, { signal });
  let [pages, reads, lastOpen] = [[], 0, null];
  let known = {};

  /** Of a long list, only the end is read again, unless the open incidents show that more changed. */
  async function incidents() {
    const request = { parent: name, pageSize: INCIDENTS_PER_PAGE };
    const open = pages.length > 1 ? JSON.stringify(await ask("ListIncidents", { ...request, state: "open" })) : null;
    const isWhole = reads++ % READS_BETWEEN_WHOLE_LISTS === 0 || open !== lastOpen;
    const read = isWhole ? [] : pages.slice(0, -1);
    do read.push(await ask("ListIncidents", { ...request, pageToken: read.at(-1)?.nextPageToken }));
    while (read.at(-1).nextPageToken);
    [pages, lastOpen] = [read, open];
    return pages.flatMap((page) => page.incidents);
  }

  /** The latest ones, read once for each version. */
  async function versions({ version }) {
    if (version === known.version) return known.versions;
    known = { version, ...await ask("ListVersions", { parent: name, afterVersion: Math.max(version - VERSIONS_SHOWN, 0) }) };
    return known.versions;
  }

  return {
    isLive: true, incidents, versions,
    link: (params, tab = "") => modelLink(id, tab, params),
    incident: (alert) => ask("GetIncident", { parent: name, alert }),
    trace: (request, stop = signal) => call("GetTrace", { model: name, ...request }, { signal: stop }),
    monitors: () => ask("GetMonitors", { model: name }),
    history: (node = "") => ask("GetMonitorHistory", { model: name, node }),
    table: (node, pageToken) => ask("GetTable", { model: name, node, pageToken, pageSize: CONFIGURATIONS_PER_PAGE }),
    change: (alert) => ask("GetChange", { model: name, alert: alert.id }),
    actions: !may("write") ? null : {
      acknowledge: (alert, note) => ask("AcknowledgeAlert", { parent: name, id: alert, note, wholeIncident: true }),
      settle: (alert, outcome, note) => ask("SettleAlert", { parent: name, id: alert, outcome, note, wholeIncident: true }),
      mute: (mute) => ask("CreateMute", { parent: name, mute }),
      unmute: ({ column, where }) => ask("DeleteMute", { parent: name, column, where }),
      rollBack: (toRow) => ask("RollbackModel", { name, toRow }),
    },
  };
}
