// Tries one row, and says why it got its answer.

import { call, versionPath } from "../lib/api.js";
import { percent, probability, rowNoun } from "../lib/format.js";
import { MESSAGE } from "../lib/formats.js";
import { html, useState } from "../lib/html.js";
import { Form } from "../ui/actions.js";
import { Shares, Track, colour } from "../ui/charts.js";
import { Input, Select } from "../ui/fields.js";
import { Card, Details, Hint } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Notice, Notices, done, warnings } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { RowFields, isFeature, rowOf } from "./row-fields.js";
import { decidedLabel } from "./threshold.js";

const MIN_WEIGHT = 0.0005; // less would be shown as 0.0 points

export function OneRow({ version, threshold }) {
  const show = ({ items }) => html`<${RowForm} version=${version} threshold=${threshold} columns=${items} />`;
  return html`<${Card} title="One ${rowNoun(version.row_kind)}"><${Loaded} load=${() => call("GET", `${versionPath(version)}/columns`)} show=${show} /><//>`;
}

function RowForm({ version, threshold, columns }) {
  const { model, row_kind } = version;
  const features = columns.filter(isFeature);
  const [cells, setCells] = useState(row_kind === "table" ? features.map(({ example }) => example ?? "") : [""]);
  if (row_kind === "table" && !features.length) return html`<${Hint}>This version's rows cannot be typed. Send them as a file.<//>`;

  // A correction needs the ignored columns too.
  function request() {
    if (row_kind === "mail") return { body: cells[0], type: MESSAGE };
    const blanks = Object.fromEntries(columns.filter(({ kind }) => kind === "ignore").map(({ name }) => [name, null]));
    return { json: { rows: [row_kind === "text" ? cells[0] : { ...blanks, ...rowOf(features, cells) }] } };
  }

  const predict = () => call("POST", "predict", { ...request(), query: { model, version: version.version, explain: true } });
  const show = ({ predictions: [prediction], notes }) => html`
    <${Notices} items=${warnings(notes?.filter(({ code }) => code !== "unfamiliar_rows"))} />
    <${Answer} version=${version} threshold=${threshold} prediction=${prediction} />
    ${!columns.some(({ kind }) => kind === "count" || kind === "weight") && html`<${Correction} version=${version} request=${request} />`}
  `;
  const text = { label: row_kind === "mail" ? "The whole message, with its headers" : "The text", placeholder: row_kind === "mail" ? "From: …\nSubject: …\n\n…" : "" };
  return html`
    <div class="columns">
      <${Form} action=${predict} button="Predict" inputs=${[cells]} show=${show}>
        ${row_kind === "table"
          ? html`<${Hint}>The fields start with typical values. An empty one is missing.<//><${RowFields} columns=${features} cells=${cells} onChange=${setCells} />`
          : html`<${Input} ...${text} rows="8" required spellcheck=${false} value=${cells[0]} onChange=${(typed) => setCells([typed])} />`}
      <//>
    </div>
  `;
}

function Answer({ version, threshold, prediction }) {
  const { labels, row_kind } = version;
  const label = decidedLabel(prediction, threshold);
  // The weights are the likeliest label's. Of two labels, the other's are their opposites.
  const reasons = prediction.explanation
    .filter(({ weight }) => Math.abs(weight) >= MIN_WEIGHT)
    .map(({ feature, weight }) => ({ feature, weight: label === prediction.label ? weight : -weight }));
  const largest = Math.max(...reasons.map(({ weight }) => Math.abs(weight)));
  const row = ({ feature, weight }) => {
    const ends = [0.5, 0.5 + weight / largest / 2].sort((one, other) => one - other);
    const points = `${weight > 0 ? "+" : "−"}${Math.abs(100 * weight).toFixed(1)}`;
    return [feature, html`<${Track} spans=${[[...ends, colour(labels, weight > 0 ? label : null)]]} point=${0.5} />`, html`<span class="whole">${points}</span>`];
  };
  const hasText = Object.values(version.columns).includes("text");
  const baselines = [row_kind === "table" && "a column is measured against the same row with that column's average", (row_kind !== "table" || hasText) && "a word is measured against a text with no known word"];
  return html`
    <p><span class="figure">${label}</span> says version ${version.version}${threshold && `, with ${threshold.label} from ${percent(threshold.from)}`}</p>
    ${prediction.unfamiliar && html`<${Notice} tone="warn" text="This is a guess: the version knows none of these values or words." />`}
    <${Shares} labels=${labels} shares=${prediction.probabilities} format=${probability} />
    ${!reasons.length && html`<${Hint}>No one value or word moves this probability by a tenth of a point.<//>`}
    ${reasons.length > 0 && html`
      <${Table} label="Why" headings=${["Why", `Against and for ${label}`, "Points"]} items=${reasons} row=${row} />
      <${Hint}>These are the percentage points that each adds to the probability of ${label}: ${baselines.filter(Boolean).join(", and ")}.<//>
    `}
  `;
}

function Correction({ version: { model, labels }, request }) {
  const [label, setLabel] = useState("");
  const send = () => call("POST", "feedback", { ...request(), query: { model, label } });
  const show = ({ name }) => html`<${Notice} ...${done(`It is in the bag “${name}”. The next fit learns from it.`)} />`;
  return html`
    <${Details} title="Is that wrong?">
      <${Form} action=${send} button="Keep it as a correction" inputs=${[label]} show=${show}>
        <div class="fields"><${Select} label="Its true label" required none="Choose…" options=${labels} value=${label} onChange=${setLabel} /></div>
      <//>
    <//>
  `;
}
