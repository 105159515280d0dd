// Addresses: #/ and #/models/{id}[/{tab}][?name=value].

export function currentRoute() {
  const url = new URL(`route:${location.hash.slice(1).replace(/^\/*/, "/")}`);
  const [, section, id, tab] = url.pathname.split("/");
  return { id: (section === "models" && id) || null, tab: tab ?? "", params: url.searchParams };
}

/** modelLink("shop", "explore", { alert: 3 }). An id needs no escaping, and the values get it. */
export function modelLink(id, tab = "", params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null);
  const query = new URLSearchParams(given).toString();
  return `#/models/${id}${tab && `/${tab}`}${query && `?${query}`}`;
}

export function go(link) {
  location.hash = link;
}

/** Call `listener` with the route, now and whenever it changes. */
export function onRoute(listener) {
  addEventListener("hashchange", () => listener(currentRoute()));
  listener(currentRoute());
}

/** Change some of the address's parameters, as a step that Back undoes unless it is `inPlace`. Null removes one. */
export function setParams(changes, { inPlace = false } = {}) {
  const { id, tab, params } = currentRoute();
  const link = modelLink(id, tab, { ...Object.fromEntries(params), ...changes });
  if (inPlace) location.replace(link);
  else go(link);
}

/** A parameter that holds JSON. It is undefined if it is absent, or was cut short or mistyped. */
export function jsonParam(params, name) {
  try {
    return JSON.parse(params.get(name) ?? "");
  } catch {
    return undefined;
  }
}
