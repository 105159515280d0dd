// The dashboard's entry: which page to show, and the state of the connection.
import { connection, hasToken, setToken } from "./lib/api.js";
import { h, redraw } from "./lib/dom.js";
import { currentRoute, onRoute } from "./lib/router.js";
import { notice } from "./components/parts.js";
import { showModel } from "./views/model.js";
import { showOverview } from "./views/overview.js";
import { showSignIn } from "./views/sign_in.js";

const root = document.getElementById("page");
const signOut = h("button", { class: "sign-out", hidden: true, onclick: () => (setToken(null), restart()) }, "Sign out");
document.querySelector(".top").append(signOut);
let page = null;

function leave() {
  page?.leaving.abort();
  page = null;
}

function show(route) {
  if (route.id && page?.id === route.id) return page.navigate(route);
  leave();
  scrollTo(0, 0);
  signOut.hidden = !hasToken();
  const leaving = new AbortController();
  const navigate = route.id ? showModel(root, route, leaving.signal) : showOverview(root, leaving.signal);
  page = { id: route.id, leaving, navigate };
}

function restart() {
  leave();
  show(currentRoute());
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
  signOut.hidden = true;
  showSignIn(root, restart);
});
onRoute(show);
