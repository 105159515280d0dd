// What the monitor view reads and does, through the API. A report has a stand-in for this.
import { may } from "../lib/access.js";
import { call } from "../lib/api.js";
import { modelLink } from "../lib/router.js";

const INCIDENTS_PER_PAGE = 500;
const READS_BETWEEN_WHOLE_LISTS = 20;
const CONFIGURATIONS_PER_PAGE = 2000;

export function liveSource({ id, name, signal }) {
  const ask = (method, request) => call(method, request, { signal });
  let [pages, reads, lastOpen] = [[], 0, null];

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

  return {
    incidents,
    link: (params) => modelLink(id, "", params),
    monitors: () => ask("GetMonitors", { model: name }),
    history: (node = "") => ask("GetMonitorHistory", { model: name, node }),
    table: (node, pageToken) => ask("GetTable", { model: name, node, pageToken, pageSize: CONFIGURATIONS_PER_PAGE }),
    change: (alert) => ask("GetChange", { model: name, alert: alert.id }),
    actions: may("write") && {
      exploreLink: (alert) => modelLink(id, "explore", { alert: alert.id }),
      rollBack: (toRow) => ask("RollbackModel", { name, toRow }),
      async acknowledge(alert, note) {
        await ask("AcknowledgeAlert", { parent: name, id: alert.id, note, wholeIncident: true });
        reads = 0;
      },
    },
  };
}
