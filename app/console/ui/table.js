// The one table.

import { html, useEffect, useRef, useState } from "../lib/html.js";
import { usePaging } from "./paging.js";

/** `row(item, position)` gives an item's cells. On a phone, a table of `records` stacks them. */
export function Table({ label, headings, items, row = (cells) => cells, pageSize = 20, records = false }) {
  const [shown, body, more] = usePaging(items, pageSize);
  const [frame, overflows] = useOverflow();
  const cell = (content, at) => html`<td data-heading=${typeof headings[at] === "string" && at ? headings[at] : null}>${content}</td>`;
  return html`
    <div class="scroll" ref=${frame} tabindex=${overflows ? 0 : null} role=${overflows ? "group" : null} aria-label=${overflows ? label : null}>
      <table class=${records ? "records" : null} aria-label=${label}>
        <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
        <tbody ref=${body}>${shown.map((item, at) => html`<tr>${row(item, at).map(cell)}</tr>`)}</tbody>
      </table>
    </div>
    ${more}
  `;
}

// What scrolls sideways must be within the keyboard's reach.
function useOverflow() {
  const [frame, [overflows, setOverflows]] = [useRef(), useState(false)];
  useEffect(() => {
    const element = frame.current;
    const observer = new ResizeObserver(() => setOverflows(element.scrollWidth > element.clientWidth));
    for (const watched of [element, element.firstElementChild]) observer.observe(watched);
    return () => observer.disconnect();
  }, []);
  return [frame, overflows];
}
