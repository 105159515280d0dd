// The dashboard's entry: which page to show, and the state of the connection.
import { readCaller } from "./lib/access.js";
import { connection, hasToken, setToken } from "./lib/api.js";
import { h, redraw, replace } from "./lib/dom.js";
import { poll } from "./lib/poll.js";
import { currentRoute, onRoute } from "./lib/router.js";
import { errorNotice, notice } from "./components/parts.js";
import { showCompareFiles } from "./views/compare_files.js";
import { showIncident } from "./views/incident.js";
import { showModel } from "./views/model.js";
import { showOverview } from "./views/overview.js";
import { showSignIn } from "./views/sign_in.js";

const RETRY_SECONDS = 3;

const root = document.getElementById("page");
const signOut = h("button", { hidden: true, onclick: () => (setToken(null), restart()) }, "Sign out");
const who = h("span", { class: "who muted small" });
document.querySelector(".top").append(h("a", { href: "#/compare" }, "Compare files"), who, signOut);
let [page, isCallerKnown] = [null, false];

function leave() {
  page?.leaving.abort();
  page = null;
}

function show(route) {
  if (!isCallerKnown) return;
  // An alert's address is its model's, but it has a page of its own.
  const isIncident = Boolean(route.id) && !route.tab && route.params.has("alert");
  if (!isIncident && route.id && page?.id === route.id) return page.navigate(route);
  leave();
  scrollTo(0, 0);
  page = { leaving: new AbortController() };
  const { signal } = page.leaving;
  if (isIncident) showIncident(root, route, signal);
  else if (route.id) Object.assign(page, { id: route.id, navigate: showModel(root, route, signal) });
  else if (location.hash === "#/compare") showCompareFiles(root, signal);
  else showOverview(root, signal);
}

function restart() {
  leave();
  isCallerKnown = false;
  page = { leaving: new AbortController() };
  const { signal } = page.leaving;
  async function begin() {
    const { tokenId, role } = await readCaller(signal);
    isCallerKnown = true;
    who.textContent = tokenId && `${tokenId} (${role === "read" ? "read only" : role})`;
    signOut.hidden = !hasToken();
    show(currentRoute());
  }
  const onError = (error) => error.code !== "unavailable" && replace(root, errorNotice(error));
  poll(begin, { seconds: RETRY_SECONDS, signal, onError });
}

function setAway(isAway) {
  const text = "The server is not answering, so this page may be out of date. Trying again…";
  redraw(document.getElementById("connection"), isAway, () => isAway && notice(text, "warn"));
}

connection.addEventListener("answered", () => setAway(false));
connection.addEventListener("unavailable", () => setAway(true));
connection.addEventListener("unauthenticated", () => {
  if (!page) return;
  leave();
  setAway(false);
  [signOut.hidden, who.textContent, isCallerKnown] = [true, "", false];
  showSignIn(root, restart);
});
onRoute(show);
restart();
