// The public HTTP API. Every path is relative, so the console works under any prefix.

import { askForKey, storedKey } from "../ui/key.js";

const REFUSALS_NO_KEY_MENDS = ["foreign_host", "foreign_origin", "forwarded_request"];

/** Returns the response, or throws an error with the problem's `code`. A body is made of `files`. */
export async function send(method, path, request = {}) {
  const { query = {}, json, body, type, accept, idempotencyKey, files = [] } = request;
  const key = storedKey();
  const headers = {
    Accept: accept,
    Authorization: key && `Bearer ${key}`,
    "Content-Type": json ? "application/json" : type,
    "Idempotency-Key": idempotencyKey,
  };
  for (const file of files) await checkUnchanged(file);
  const response = await fetch(`${path}?${new URLSearchParams(pairs(query))}`, {
    method,
    headers: pairs(headers),
    body: json ? JSON.stringify(json) : body,
  }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The service answered with the status ${response.status}.` }));
  if ([401, 403].includes(response.status) && !REFUSALS_NO_KEY_MENDS.includes(problem.code)) {
    const reason = whyKeyFails(key, problem);
    if (key !== storedKey() || (await askForKey(reason))) return send(method, path, request);
    throw Object.assign(new Error(reason), { needsKey: true });
  }
  throw errorOf(problem);
}

export const call = async (...request) => (await send(...request)).json();

/** Returns the items of all of a list's pages. */
export async function all(path) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await call("GET", path, { query: { limit: 1000, cursor } });
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** Returns what is at the path, or null if the service says that nothing is. Any doubt is an error. */
export function find(path) {
  return call("GET", path).catch((error) => (error.code?.endsWith("_not_found") ? null : Promise.reject(error)));
}

/** Returns the model with its `versions`, the newest first, and perhaps its `bags` and `aggregates`. */
export async function loadModel(name, withBags) {
  const list = (part) => all(`${modelPath(name)}/${part}`);
  const parts = withBags ? ["versions", "bags", "aggregates"] : ["versions"];
  const [model, versions, bags, aggregates] = await Promise.all([call("GET", modelPath(name)), ...parts.map(list)]);
  return { ...model, versions: versions.reverse(), bags, aggregates };
}

export const errorOf = ({ detail, code }) => Object.assign(new Error(detail), { code });

/** Returns a pair for each value that is set, and for each member of a list. */
export function pairs(fields) {
  return Object.entries(fields).flatMap(([name, values]) => [values].flat().filter(Boolean).map((value) => [name, value]));
}

export const modelPath = (model) => `models/${segment(model)}`;
export const bagPath = (model, bag) => `${modelPath(model)}/bags/${segment(bag)}`;
export const aggregatePath = (model, name) => `${modelPath(model)}/aggregates/${segment(name)}`;
export const versionPath = ({ model, version }) => `${modelPath(model)}/versions/${version}`;
export const keyPath = (name) => `keys/${segment(name)}`;

// A browser folds `bags/..` into the model's own address.
function segment(name) {
  if (name.split("/").some((part) => ["", ".", ".."].includes(part))) throw new Error(`“${name}” cannot be a name.`);
  return encodeURIComponent(name);
}

// Of a file that has changed on disk, Chromium sends nothing, and Firefox only as much as it had.
async function checkUnchanged(file) {
  let size = 0;
  const counter = new WritableStream({ write: (chunk) => void (size += chunk.length) });
  await file.stream().pipeTo(counter).catch(() => (size = NaN));
  if (size !== file.size) throw new Error(`“${file.name}” has changed or moved since you chose it. Choose it again.`);
}

function whyKeyFails(key, { status, detail }) {
  if (!key) return "The console needs an admin key.";
  if (status === 401) return "The service does not know this key, or it was revoked.";
  return detail.startsWith("This key opens only") ? "This key has a lesser role, and the console needs an admin key." : detail;
}
