// Each row's answer, on the screen and as a download.

import { csvLine, saveCsv } from "../lib/download.js";
import { count, number, probability, rowNoun } from "../lib/format.js";
import { stem } from "../lib/formats.js";
import { html, useMemo } from "../lib/html.js";
import { inScreenWords } from "../lib/wording.js";
import { rarestLabel } from "../reports/thresholds.js";
import { Button } from "../ui/actions.js";
import { Track, colour } from "../ui/charts.js";
import { Select, useFields } from "../ui/fields.js";
import { Badge } from "../ui/layout.js";
import { Notice } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { Gallery } from "./gallery.js";
import { decidedLabel } from "./threshold.js";

export const MAIL_HEADERS = ["Subject", "From", "Date", "Message-ID"];
const MAX_NAME_LENGTH = 120;

export function Scores({ version, threshold, source, predictions, idColumn }) {
  const { labels, row_kind } = version;
  const isImage = row_kind === "image";
  const [{ label, order }, field] = useFields({ label: threshold?.label ?? rarestLabel(version), order: isImage ? "score" : "file" });
  const score = (prediction) => prediction.probabilities?.[label] ?? Infinity; // bad rows come first
  const sorted = useMemo(() => (order === "file" ? predictions : predictions.toSorted((one, other) => score(other) - score(one) || 0)), [predictions, label, order]);
  const byAnswer = useMemo(() => Map.groupBy(predictions, (one) => decidedLabel(one, threshold)), [predictions, threshold?.label, threshold?.from]);
  const tally = labels.filter((one) => byAnswer.has(one)).map((one) => `${number(byAnswer.get(one).length)} ${one}`);
  const names = namingFields(row_kind, idColumn, source);

  const answer = (one) => html`${decidedLabel(one, threshold)} ${one.unfamiliar && html`<${Badge} tone="warn">a guess<//>`}`;
  const chance = (one) => html`<div class="score"><${Track} spans=${[[0, score(one), colour(labels, label)]]} />${probability(score(one))}</div>`;
  const cells = (one) => (one.error ? [html`<${Badge} tone="bad">no answer<//>`, inScreenWords(one.error)] : [answer(one), chance(one)]);
  const shownNames = names.slice(0, 2);
  const row = (one) => [number(one.line), ...shownNames.map(([, of]) => shortened(of(one))), ...cells(one)];
  const download = () => saveCsv(csvLines(version, threshold, names, predictions), `${stem(source.name)}-${version.model}-${version.version}.csv`);
  return html`
    <h3>Each ${rowNoun(row_kind)}</h3>
    <p>Version ${version.version} scored ${count(predictions.length, rowNoun(row_kind))} of “${source.name}”: ${tally.join(", ") || "none has an answer"}.</p>
    ${byAnswer.has(null) && html`<${Notice} tone="warn" text="${number(byAnswer.get(null).length)} could not be read. Each keeps its place, with the cause." />`}
    <div class="fields">
      <${Select} ...${field("label")} label="Show the probability of" options=${labels} />
      <${Select} ...${field("order")} label="Order" options=${[["file", "as they came"], ["score", "the most probable first"]]} />
    </div>
    <${Button} action=${download}>Download all as CSV<//>
    ${isImage
      ? html`<${Gallery} source=${source} predictions=${sorted} caption=${(one) => cells(one).map((cell) => html`<div>${cell}</div>`)} />`
      : html`<${Table} records label="Answers" headings=${["Line", ...shownNames.map(([title]) => title), "Answer", `Probability of ${label}`]} items=${sorted} row=${row} />`}
  `;
}

/** Returns the title of each field that tells a row from the others, and how to get it. */
function namingFields(rowKind, idColumn, source) {
  if (rowKind === "mail") return MAIL_HEADERS.map((name) => [name, (one) => one.headers[name]]);
  if (rowKind === "image") return [["name", (one) => one.id ?? source.name]];
  return idColumn ? [[idColumn, (one) => one.id]] : [];
}

function csvLines({ labels }, threshold, names, predictions) {
  const own = [
    ["line", (one) => one.line],
    ["label", (one) => decidedLabel(one, threshold)],
    ...labels.map((label) => [`p_${label}`, (one) => one.probabilities?.[label]]),
    ...(threshold ? [[`threshold_${threshold.label}`, () => threshold.from]] : []),
    ["unfamiliar", (one) => (one.error ? null : Boolean(one.unfamiliar))],
    ["error", (one) => one.error],
  ];
  // A file's own column `label` must not pass for the answer.
  const named = names.map(([title, of]) => [own.some(([taken]) => taken === title.toLowerCase()) ? "id" : title, of]);
  const fields = [...named, ...own];
  return [csvLine(fields.map(([title]) => title)), ...predictions.map((one) => csvLine(fields.map(([, of]) => of(one))))];
}

function shortened(value) {
  const text = String(value ?? "");
  return text.length > MAX_NAME_LENGTH ? `${text.slice(0, MAX_NAME_LENGTH)}…` : text;
}
