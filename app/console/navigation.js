// For views that have changed something, and need the page to follow.

export function refresh() {
  dispatchEvent(new Event("changed"));
}

export function go(address) {
  if (location.hash === address) refresh();
  else location.hash = address;
}
