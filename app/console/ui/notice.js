// Messages to the user. A notice is a `tone` and a `text`.

import { html } from "../lib/html.js";
import { inScreenWords } from "../lib/wording.js";

export const done = (text) => ({ tone: "good", text });
export const warning = (text) => ({ tone: "warn", text: inScreenWords(text) });
export const failure = (error) => ({ tone: "bad", text: inScreenWords(error.message) });

/** Returns notices for the service's notes, warnings or problems. */
export const warnings = (found = []) => found.map(({ message, detail }) => warning(message ?? detail));

export function Notice({ tone, text, children }) {
  return html`<p class="notice ${tone}" role=${tone === "bad" ? "alert" : null}>${text}${children}</p>`;
}

export const Notices = ({ items }) => items.map((item) => html`<${Notice} ...${item} />`);
