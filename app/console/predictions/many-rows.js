// Scores a file or pasted rows, and estimates their proportions as one set.

import { call } from "../lib/api.js";
import { isSameColumn, rowNoun } from "../lib/format.js";
import { CSV, JSON_LINES } from "../lib/formats.js";
import { html, useMemo } from "../lib/html.js";
import { requestOf } from "../lib/sources.js";
import { TITLES } from "../lib/wording.js";
import { Estimate } from "../reports/estimate.js";
import { Form } from "../ui/actions.js";
import { Input, Radios, Select, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { Card, Details, Hint } from "../ui/layout.js";
import { Notices, warnings } from "../ui/notice.js";
import { SharesFields, blankShares, sharesQuery } from "../uploads/shares.js";
import { MAIL_HEADERS, Scores } from "./scores.js";
import { predictStreamed } from "./stream.js";

const PRIORS = [["fit", "As in the fit"], ["adapt", TITLES.adapt], ["known", TITLES.proportion]];

export function ManyRows({ version, threshold }) {
  const { model, labels, row_kind } = version;
  const noun = rowNoun(row_kind);
  const firstShares = useMemo(() => blankShares(labels), []);
  const [{ from, file, pasted, prior, shares }, field] = useFields({ from: "file", file: null, pasted: "", prior: "fit", shares: firstShares });
  const columns = (from === "file" && file?.columns) || [];
  const [{ id_column }, idField] = useFields({ id_column: namingColumn(version, columns) }, JSON.stringify(columns));

  async function score(onProgress) {
    const source = from === "file" ? file : pastedSource(row_kind, pasted);
    const naming = { mail: { header: MAIL_HEADERS }, image: { id_column: "name" } }[row_kind] ?? { id_column };
    const scaling = prior === "known" ? sharesQuery(shares) : { adapt: prior === "adapt", keep_going: prior === "fit" };
    const query = { model, version: version.version, lines: true, ...naming, ...scaling };
    const { predictions, notes } = await predictStreamed(requestOf(source, query), onProgress);
    return { source, predictions, notes, idColumn: id_column };
  }

  const show = ({ notes, ...scored }) => html`
    <${Notices} items=${warnings(notes)} />
    ${scored.predictions.length > 1 && prior !== "known" && html`<${AsOneSet} version=${version} source=${scored.source} />`}
    <${Scores} version=${version} threshold=${threshold} ...${scored} />
  `;
  const header = Object.keys(version.columns).filter((name) => version.columns[name] !== "ignore").join(", ");
  return html`
    <${Card} title=${row_kind === "image" ? "Images" : `Many ${noun}s`}>
      <${Form} action=${score} button="Score them" inputs=${[from, file?.body, file?.type, file?.reading, pasted, id_column, prior, shares]} show=${show}>
        ${["table", "text"].includes(row_kind) && html`<${Radios} ...${field("from")} label="They are" options=${[["file", "In a file"], ["pasted", "Pasted here"]]} />`}
        ${from === "file"
          ? html`<${FilePicker} ...${field("file")} label="The ${noun}s to score" rowKind=${row_kind} />`
          : html`
              <${Input} ...${field("pasted")} label="The ${noun}s to score" rows="6" required spellcheck=${false}
                hint=${row_kind === "text" ? "One on each line" : `Copy them from a spreadsheet or a CSV file, with their header: ${header}`} />
            `}
        ${columns.length > 0 && html`<div class="fields"><${Select} ...${idField("id_column")} none="none" options=${columns} /></div>`}
        <${Details} title="If their proportions differ from the fit's">
          <${Radios} ...${field("prior")} label="Proportions of the labels" options=${PRIORS} hint="With the last two, each answer depends on the other rows." />
          ${prior === "known" && html`<${SharesFields} ...${field("shares")} labels=${labels} figures="exact" />`}
        <//>
      <//>
    <//>
  `;
}

function AsOneSet({ version: { model, version, labels }, source }) {
  const estimate = () => call("POST", "proportions", requestOf(source, { model, version }));
  const show = ({ warnings: found, proportions, intervals }) => html`
    <${Notices} items=${warnings(found)} />
    <${Estimate} labels=${labels} proportions=${proportions} intervals=${intervals} />
  `;
  return html`
    <h3>As one set</h3>
    <${Hint}>An estimate of their proportions allows for the version's mistakes, which a count of its answers does not.<//>
    <${Form} action=${estimate} button="Estimate their proportions" show=${show} />
  `;
}

/** Returns the first column that the version does not use, or else one of texts. */
function namingColumn(version, columns) {
  const kindOf = (name) => Object.entries(version.columns).find(([other]) => isSameColumn(name, other))?.[1] ?? "ignore";
  return columns.find((name) => kindOf(name) === "ignore") ?? columns.find((name) => kindOf(name) === "text") ?? "";
}

function pastedSource(rowKind, text) {
  const asJson = () => text.split("\n").map((line) => (line.trim() ? JSON.stringify(line) : "")).join("\n");
  const [body, type] = rowKind === "text" ? [asJson(), JSON_LINES] : [text, `${CSV}; charset=utf-8`];
  return { name: "pasted", body, type, files: [], reading: {} };
}
