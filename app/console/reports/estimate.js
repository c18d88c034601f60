// The estimated proportions of a set of rows, with their intervals.

import { percent, span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Track, colour } from "../ui/charts.js";
import { Table } from "../ui/table.js";

export function Estimate({ labels, proportions, intervals }) {
  const row = (label) => [
    label,
    html`<strong>${percent(proportions[label])}</strong>`,
    html`<${Track} spans=${[[...intervals[label], colour(labels, label)]]} point=${proportions[label]} /><p class="hint">${span(intervals[label])}</p>`,
  ];
  return html`<${Table} label="Estimated proportions" headings=${["Label", "Estimated share", "95% interval"]} items=${labels} row=${row} />`;
}
