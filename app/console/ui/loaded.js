// A part of a page that waits for its data.

import { html } from "../lib/html.js";
import { useLoaded } from "../lib/loading.js";
import { refresh } from "../lib/navigation.js";
import { Notice, failure } from "./notice.js";

/** Shows what `show` makes of the value of `load()`. Give it a new `key` to load something else. */
export function Loaded({ load, show }) {
  const { value, error } = useLoaded(load);
  if (error) return html`<${Notice} ...${failure(error)} /><button onClick=${refresh}>Try again</button>`;
  return value ? show(value) : html`<p class="muted loading">Loading…</p>`;
}
