// The public API over HTTP. Replies are protobuf's JSON: camelCase, and 64-bit integers as text.

const TOKEN = "prequent-token";
const SERVICE = "prequent.v1.Prequent";
// Other calls can rightly take minutes, and every page makes these as well.
const QUICK_READ = /^(Get|List)/;
const [LATE_MS, LOST_MS] = [10_000, 60_000];

/** `code` is the API's, such as "not_found". It is "unavailable" if the server did not answer. */
export class ApiError extends Error {
  constructor({ code, message, details }) {
    super(message);
    this.code = code;
    this.reason = details?.[0]?.debug?.reason;
  }
}

/** Tells the page of "answered", "unavailable" and "unauthenticated". */
export const connection = new EventTarget();

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

/** A protobuf map. Its keys are users' names, such as "__proto__", so never index the object. */
export const toMap = (object) => new Map(Object.entries(object ?? {}));

/** The last part of a resource's name: "shop" of "models/shop". */
export const idOf = ({ name }) => name.split("/").at(-1);

function failure(body) {
  const event = ["unavailable", "unauthenticated"].includes(body.code) ? body.code : "answered";
  connection.dispatchEvent(new Event(event));
  return new ApiError(body);
}

const silence = () => failure({ code: "unavailable", message: "the server is not answering" });

async function overNetwork(promise, signal) {
  try {
    return await promise;
  } catch {
    signal?.throwIfAborted();
    throw silence();
  }
}

async function post(path, body, headers, signal) {
  if (hasToken()) headers.authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const response = await overNetwork(fetch(path, { method: "POST", body, headers, signal }), signal);
  if (!response.ok) {
    const reply = await response.json().catch(() => null);
    const fromProxy = { code: "unavailable", message: `the server answered ${response.status}` };
    throw failure(reply?.code ? reply : fromProxy);
  }
  connection.dispatchEvent(new Event("answered"));
  return response;
}

function send(method, request, signal) {
  return post(`${SERVICE}/${method}`, JSON.stringify(request), { "content-type": "application/json" }, signal);
}

/** call("GetModel", { name }, { signal }) */
export async function call(method, request = {}, { signal } = {}) {
  const lost = new AbortController();
  const timers = !QUICK_READ.test(method) ? [] : [
    setTimeout(() => connection.dispatchEvent(new Event("unavailable")), LATE_MS),
    setTimeout(() => lost.abort(silence()), LOST_MS),
  ];
  const stop = AbortSignal.any([lost.signal, signal].filter(Boolean));
  try {
    return await overNetwork((await send(method, request, stop)).json(), stop);
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** for await (const reply of stream("Sample", request, { signal })) */
export async function* stream(method, request = {}, { signal } = {}) {
  const response = await send(method, request, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  try {
    for (;;) {
      const { value, done } = await overNetwork(reader.read(), signal);
      if (done) return;
      const lines = value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const reply of lines.filter(Boolean).map((line) => JSON.parse(line))) {
        if (reply.error?.code) throw failure(reply.error);
        yield reply;
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** The reply of a path that is not a call, such as a diff's. */
export async function postJson(path, body, signal) {
  return overNetwork((await post(path, body, { "content-type": "application/octet-stream" }, signal)).json(), signal);
}

/** Every page's `field` in one array: listAll("ListJobs", { parent }, "jobs", { signal }) */
export async function listAll(method, request, field, options) {
  const pages = [];
  let pageToken = "";
  do {
    const page = await call(method, { pageSize: 1000, ...request, pageToken }, options);
    pages.push(page[field]);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages.flat();
}

/** postFile("v1/preview", file, { file_name }) */
export async function postFile(path, file, parameters, signal) {
  const headers = { "content-type": "application/octet-stream" };
  return overNetwork((await post(`${path}?${new URLSearchParams(parameters)}`, file, headers, signal)).json(), signal);
}
