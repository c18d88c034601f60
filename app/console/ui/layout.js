// The plain pieces that pages are made of.

import { html, useEffect } from "../lib/html.js";

export const Card = ({ title, children }) => html`<section class="card stack">${title && html`<h2>${title}</h2>`}${children}</section>`;
export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;
export const Hint = ({ children }) => html`<p class="muted">${children}</p>`;
export const Details = ({ title, open, children }) => html`<details open=${open}><summary>${title}</summary><div class="stack">${children}</div></details>`;

/** Returns a text that only a screen reader gives. */
export const unseen = (text) => html`<span class="unseen">${text}</span>`;

/** Heads the page, and names the browser's tab. */
export function Title({ text }) {
  useEffect(() => void (document.title = `${text} · meanmap`), [text]);
  return html`<h1>${text}</h1>`;
}

/** Shows a list of links, each of which is an address, a text and whether it is the current one. */
export function Tabs({ label, links }) {
  const link = ([href, text, isCurrent]) => html`<a href=${href} aria-current=${isCurrent ? "page" : null}>${text}</a>`;
  return html`<nav class="tabs" aria-label=${label}>${links.map(link)}</nav>`;
}
