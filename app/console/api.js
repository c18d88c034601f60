// The public HTTP API, and the key that it may ask for.

const dialog = document.querySelector("#key");
const forget = document.querySelector("#forget");
let asking = null;

forget.hidden = !sessionStorage.adminKey;
forget.onclick = () => {
  sessionStorage.clear();
  location.reload();
};

export async function send(method, path, { query = {}, json, body, type, accept } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().filter(Boolean).map((value) => [name, value]),
  );
  const headers = {
    Accept: accept,
    Authorization: sessionStorage.adminKey && `Bearer ${sessionStorage.adminKey}`,
    "Content-Type": json ? "application/json" : type,
  };
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, {
    method,
    headers: Object.entries(headers).filter(([, value]) => value),
    body: json ? JSON.stringify(json) : body,
  }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The answer was ${response.status}.` }));
  if (response.status === 401 || problem.code === "admin_key_needed") {
    if (await askForKey(problem)) return send(...arguments);
  }
  throw Object.assign(new Error(problem.detail), { code: problem.code });
}

export const call = async (...request) => (await send(...request)).json();

export async function all(path) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await call("GET", path, { query: { limit: 1000, cursor } });
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

export const modelPath = (model) => `models/${segment(model)}`;
export const bagPath = (model, bag) => `${modelPath(model)}/bags/${segment(bag)}`;
export const aggregatePath = (model, name) => `${modelPath(model)}/aggregates/${segment(name)}`;

// A browser folds `bags/..` into the model's own address.
function segment(name) {
  if (name.split("/").some((part) => ["", ".", ".."].includes(part))) {
    throw new Error(`“${name}” cannot be a name.`);
  }
  return encodeURIComponent(name);
}

function askForKey(problem) {
  return (asking ??= new Promise((resolve) => {
    const form = dialog.querySelector("form");
    const reason = sessionStorage.adminKey ? problem.detail : "It is kept until you close this tab.";
    dialog.querySelector("#key-reason").textContent = reason;
    form.reset();
    form.onsubmit = () => {
      sessionStorage.adminKey = form.elements.key.value.trim();
      forget.hidden = false;
      asking = resolve(true);
    };
    dialog.oncancel = () => (asking = resolve(false));
    dialog.showModal();
  }));
}
