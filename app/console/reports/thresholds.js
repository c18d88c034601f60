// What flagging one of two labels would catch and cost, at each threshold.

import { percent, withInterval } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Plot } from "../ui/charts.js";
import { Input, Select, useFields } from "../ui/fields.js";
import { Table } from "../ui/table.js";

/** Returns the label that people look for, which is the rarest. */
export const rarestLabel = ({ labels, report: { prior } }) => labels.reduce((one, other) => (prior[other] <= prior[one] ? other : one));

export const caught = (row) => withInterval(row.catch_rate, row.catch_rate_interval);
export const mistaken = (row) => withInterval(row.false_positive_rate, row.false_positive_rate_interval, 2);

export function Thresholds({ version, byLabel }) {
  const half = byLabel[version.labels[0]].findIndex(({ threshold }) => threshold >= 0.5);
  const [{ label, position }, field] = useFields({ label: rarestLabel(version), position: half });
  const rows = byLabel[label];
  const chosen = rows[position];
  const from = percent(chosen.threshold, 0);
  const line = (title, rate, colour) => {
    const points = rows.filter((row) => row[rate] != null).map((row) => ({ x: row.threshold, y: row[rate] }));
    return { title, colour, points, isJoined: true };
  };
  const series = [line("caught", "catch_rate", "#2a9d78"), line("others flagged by mistake", "false_positive_rate", "#c4508f")];
  const guide = { title: `the threshold, ${from}`, ends: [{ x: chosen.threshold, y: 0 }, { x: chosen.threshold, y: 1 }] };
  const query = { version: version.version, flag: label, from: Math.round(100 * chosen.threshold) };
  return html`
    <${Plot} xTitle="Probability from which a row is flagged" yTitle="Share of rows" series=${series} guide=${guide}>
      <${Table} label="Thresholds" headings=${["Threshold", "Caught", "Others flagged"]} items=${rows} row=${(row) => [percent(row.threshold, 0), caught(row), mistaken(row)]} />
    <//>
    <div class="fields">
      <${Select} ...${field("label")} label="Flag" options=${version.labels} />
      <${Input} ...${field("position")} label="Threshold" type="range" min="0" max=${rows.length - 1} aria-valuetext=${from} />
    </div>
    <p aria-live="polite">At a threshold of ${from}, ${caught(chosen)} are caught, and ${mistaken(chosen)} of the others are flagged.</p>
    <p><a href=${modelAddress(version.model, "predict", query)}>Predict with the threshold of ${from}</a></p>
  `;
}
