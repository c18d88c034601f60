// An accuracy and each label's rates, whether they were estimated or measured.

import { percent } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Track } from "../ui/charts.js";
import { Badge } from "../ui/layout.js";
import { Table } from "../ui/table.js";

export function Accuracy({ value, low, high, conditional }) {
  return html`
    <p><span class="figure">${percent(value)}</span> likely between ${percent(low)} and ${percent(high)} ${conditional && html`<${Badge} tone="warn">conditional<//>`}</p>
    <${Track} spans=${[[low, high, "var(--accent)"]]} point=${value} />
  `;
}

export function Rates({ byLabel }) {
  const row = ([label, { recall, precision }]) => [label, percent(recall), percent(precision)];
  return html`<${Table} label="Rates by label" headings=${["Label", "Found (recall)", "Right when named (precision)"]} items=${Object.entries(byLabel)} row=${row} />`;
}
