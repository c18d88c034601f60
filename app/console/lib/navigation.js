// The console's addresses, such as #/models/spam/versions/2, and the ways to move among them.

export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  return { address: location.hash, parts: path.split("/"), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function modelAddress(model, page = "bags", query = null) {
  return `#/models/${model}/${page}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

/** Opens a page, with notices of what has just happened. */
export function go(address, ...notices) {
  if (address !== location.hash) history.pushState(null, "", address);
  dispatchEvent(new CustomEvent("visit", { detail: notices.flat() }));
}

/** Loads this page's data again, and tells what has just happened. */
export const announce = (...notices) => go(location.hash, ...notices);

/** Loads this page's data again, and leaves the focus where it is. */
export const refresh = () => dispatchEvent(new Event("refresh"));
