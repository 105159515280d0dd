// The form that asks for a bearer token.
import { hasToken, setToken } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { card, notice } from "../components/parts.js";

export function showSignIn(root, onSignedIn) {
  const wasRefused = hasToken();
  setToken(null);
  // A header can hold only these characters.
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  function submit(event) {
    event.preventDefault();
    setToken(input.value.trim());
    onSignedIn();
  }
  replace(root, card({ title: "This server needs a token", className: "sign-in" },
    h("form", { class: "stack", onsubmit: submit },
      wasRefused && notice("The server did not accept that token.", "bad"),
      h("label", { class: "stack tight" }, "Token", input),
      h("p", { class: "muted small" }, "It is kept only in this browser tab, until the tab is closed."),
      h("button", { class: "primary" }, "Sign in"))));
  input.focus();
}
