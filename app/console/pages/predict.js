// Asks one version about a row, or about many. Every request names that version.

import { count } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { ManyRows } from "../predictions/many-rows.js";
import { OneRow } from "../predictions/one-row.js";
import { ThresholdFields, ThresholdHint, thresholdOf } from "../predictions/threshold.js";
import { useFields } from "../ui/fields.js";
import { Notice } from "../ui/notice.js";
import { WithVersion } from "./version-parts.js";

export function PredictPage({ model, query }) {
  const show = (version, versionField) => html`<${Predict} version=${version} versionField=${versionField} query=${query} />`;
  return html`<${WithVersion} model=${model} query=${query} show=${show} />`;
}

function Predict({ version, versionField, query }) {
  const { version: number, labels, report } = version;
  const isBinary = labels.length === 2;
  const [values, field] = useFields({ flag: isBinary && labels.includes(query.flag) ? query.flag : "", from: query.from ?? "50" }, JSON.stringify(labels));
  const parts = { version, threshold: thresholdOf(values) };
  return html`
    <div class="fields">${versionField}${isBinary && html`<${ThresholdFields} labels=${labels} values=${values} field=${field} />`}</div>
    ${parts.threshold && html`<${ThresholdHint} ...${parts} />`}
    ${report.warnings.length > 0 && html`
      <${Notice} tone="warn" text="Version ${number} has ${count(report.warnings.length, "warning")}. ">
        <a href=${modelAddress(version.model, `versions/${number}`)}>Read its report</a>
      <//>
    `}
    <div class="stack" key=${number}>
      ${version.row_kind !== "image" && html`<${OneRow} ...${parts} />`}
      <${ManyRows} ...${parts} />
    </div>
  `;
}
