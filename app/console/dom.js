// Elements are built, never parsed from strings, so users' text can only ever be text.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = name.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", name.slice(4))
    : document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
export const withInterval = (share, interval, digits) =>
  percent(share, digits) + (interval ? ` (${interval.map((end) => percent(end, digits)).join(" to ")})` : "");
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const muted = (...text) => h("p.muted", {}, text);
export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", {}, text);
export const card = (title, ...body) => h("section.card.stack", {}, title && h("h2", {}, title), body);
export const field = (text, control) => h("label", {}, text, control);
export const choice = (text, attributes) => h("label.choice", {}, h("input", attributes), text);
export const link = (href, ...text) => h("a", { href }, text);

// The service's messages mark the names of options with backticks.
export function notice(text, tone) {
  const parts = text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
  return h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, parts);
}

// What the service skipped, merged or assumed in reading a file.
export const readingNotes = (notes = []) => notes.map(({ message }) => notice(message, "warn"));

export function select(options, attributes = {}) {
  return h("select", attributes, options.map(([value, text]) => h("option", { value }, text ?? value)));
}

export function table(headings, rows) {
  const head = h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))));
  return h(".scroll", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

// An event handler that shows what `work` returns, or its failure, in `output`.
export function action(output, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    if (button.hasAttribute("aria-busy")) return;
    button.setAttribute("aria-busy", true);
    try {
      fill(output, await work(event));
    } catch (error) {
      fill(output, notice(error.message, "bad"));
    }
    button.removeAttribute("aria-busy");
  };
}

export const result = () => h(".result.stack", { "aria-live": "polite" });

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
