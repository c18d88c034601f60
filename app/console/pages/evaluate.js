// Measures a version on rows whose labels are known.

import { call } from "../lib/api.js";
import { count, number, rowNoun } from "../lib/format.js";
import { html } from "../lib/html.js";
import { formOf, requestOf } from "../lib/sources.js";
import { Accuracy, Rates } from "../reports/accuracy.js";
import { Thresholds } from "../reports/thresholds.js";
import { Form } from "../ui/actions.js";
import { Radios, Select, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { Card, Hint } from "../ui/layout.js";
import { Notices, warnings } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { WithVersion } from "./version-parts.js";

const TRUTHS = [["column", "In a column"], ["same", "All the same"]];

export function EvaluatePage({ model, query }) {
  const show = (version, versionField) => html`
    <div class="fields">${versionField}</div>
    <${Card} key=${version.version} title="Measure it on labelled ${rowNoun(version.row_kind)}s">
      <${Hint}>Use some that it did not learn from. Nothing is stored.<//>
      <${["mail", "image"].includes(version.row_kind) ? FilePerLabel : OneTable} version=${version} />
    <//>
  `;
  return html`<${WithVersion} model=${model} query=${query} show=${show} />`;
}

function OneTable({ version }) {
  const [{ source, truth, label_column, label }, field] = useFields({ source: null, truth: "column", label_column: "", label: "" });
  const request = () => requestOf(source, truth === "column" ? { label_column } : { label });
  return html`
    <${EvaluationForm} version=${version} request=${request} inputs=${[source?.body, source?.type, source?.reading, truth, label_column, label]}>
      <${FilePicker} ...${field("source")} label="The rows to measure on" rowKind=${version.row_kind} />
      <${Radios} ...${field("truth")} label="Their true labels are" options=${TRUTHS} />
      <div class="fields">
        ${truth === "column"
          ? html`<${Select} ...${field("label_column")} required none="Choose…" options=${source?.columns ?? []} />`
          : html`<${Select} ...${field("label")} label="Label of every row" required none="Choose…" options=${version.labels} />`}
      </div>
    <//>
  `;
}

function FilePerLabel({ version }) {
  const { labels, row_kind } = version;
  const [sources, field] = useFields({});

  function request() {
    const chosen = labels.map((label, at) => [label, sources[at]]).filter(([, source]) => source);
    if (!chosen.length) throw new Error("Choose the files of at least one label.");
    return formOf(Object.fromEntries(chosen));
  }

  return html`
    <${EvaluationForm} version=${version} request=${request} inputs=${labels.map((_, at) => sources[at]?.body)}>
      <div class="columns">
        ${labels.map((label, at) => html`<${FilePicker} ...${field(at)} label="Known to be ${label}" rowKind=${row_kind} required=${false} />`)}
      </div>
    <//>
  `;
}

function EvaluationForm({ version, request, inputs, children }) {
  function evaluate() {
    const sent = request();
    return call("POST", "evaluate", { ...sent, query: { ...sent.query, model: version.model, version: version.version } });
  }

  const show = (found) => html`<${Evaluation} version=${version} found=${found} />`;
  return html`<${Form} action=${evaluate} button="Evaluate" inputs=${inputs} show=${show}>${children}<//>`;
}

function Evaluation({ version, found: { row_count, accuracy, confusion, labels: rates, thresholds, notes } }) {
  const { labels } = version;
  const row = (label) => [label, ...labels.map((other) => number(confusion[label][other]))];
  return html`
    <${Notices} items=${warnings(notes)} />
    <div class="columns">
      <div class="stack">
        <h3>Accuracy of version ${version.version} on ${count(row_count, rowNoun(version.row_kind))}</h3>
        <${Accuracy} ...${accuracy} />
        <${Rates} byLabel=${rates} />
        <${Table} label="True labels and answers" headings=${["True label", ...labels.map((label) => `Taken for ${label}`)]} items=${labels} row=${row} />
      </div>
      ${labels.length === 2 && html`<div class="stack"><h3>Choosing a threshold</h3><${Thresholds} version=${version} byLabel=${thresholds} /></div>`}
    </div>
  `;
}
