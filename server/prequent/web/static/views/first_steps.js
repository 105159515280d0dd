// How to send rows from a program.
import { hasToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { card } from "../components/parts.js";

const PYTHON = `import pandas as pd
from prequent_client import Client

with Client("127.0.0.1:50051") as client:
    model = client.create_model("orders")
    model.observe(pd.read_csv("orders.csv"))`;

const COMMANDS = `prequent create orders
prequent observe orders orders.csv`;

export function firstSteps() {
  const base = new URL(".", location.href).href;
  const curl = `curl -sS ${hasToken() ? '-H "Authorization: Bearer $PREQUENT_TOKEN" ' : ""}${base}`;
  const requests = `${curl}prequent.v1.Prequent/CreateModel -d '{"model_id": "orders"}'
${curl}v1/models/orders/rows --data-binary @orders.csv`;
  const way = (title, code) => h("div", { class: "stack tight" }, h("h3", null, title), h("pre", { tabindex: 0 }, code));
  return card({ title: "Or send them from a program" }, h("div", { class: "stack" },
    h("p", { class: "muted" }, "A model infers its columns and graph from its first rows, and then watches for change. Python and the command line use the gRPC address that the server printed."),
    h("div", { class: "columns" }, way("Python", PYTHON), way("Command line", COMMANDS)),
    way("curl", requests)));
}
