// Whether the rows that a version has scored lately still look like those that it learned from.

import { call, modelPath } from "../lib/api.js";
import { count, period, rowNoun } from "../lib/format.js";
import { html } from "../lib/html.js";
import { refresh } from "../lib/navigation.js";
import { Estimate } from "../reports/estimate.js";
import { Card, Hint } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Notice, Notices, warnings } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { WithVersion } from "./version-parts.js";

const VERDICTS = new Map([
  [true, { tone: "good", text: "No drift is seen. The rows look like a mixture of the labels that this version knows." }],
  [false, { tone: "bad", text: "The rows have drifted: no mixture of the known labels looks like them. Add recent bags, and fit again." }],
  [null, { tone: "warn", text: "These rows could not be tested for drift." }],
]);

export function DriftPage({ model, query }) {
  const show = (version, versionField) => {
    const load = () => call("GET", `${modelPath(model.name)}/drift`, { query: { version: version.version } });
    return html`
      <div class="fields">${versionField}</div>
      <${Card} key=${version.version} title="Recent traffic">
        <${Hint}>Drift means that recent rows no longer look like any mixture of the known labels. A change of proportions alone is not drift. What you score under “Predict” counts too.<//>
        <${Loaded} load=${load} show=${(drift) => html`<${Drift} version=${version} drift=${drift} />`} />
        <button onClick=${refresh}>Look again</button>
      <//>
    `;
  };
  return html`<${WithVersion} model=${model} query=${query} show=${show} />`;
}

function Drift({ version, drift: { row_count, first_at, last_at, proportions, intervals, is_mixture, columns, warnings: found } }) {
  if (!row_count) return html`<p>Version ${version.version} has not scored enough to tell.</p>`;
  return html`
    <p>This rests on ${count(row_count, rowNoun(version.row_kind))} that version ${version.version} scored: ${period(first_at, last_at)}.</p>
    <${Notice} ...${VERDICTS.get(is_mixture)} />
    <${Notices} items=${warnings(found)} />
    ${columns.length > 0 && html`<${Table} label="Columns that changed" headings=${["Column", "What changed"]} items=${columns} row=${({ name, message }) => [name, message]} />`}
    ${proportions && intervals && html`
      ${is_mixture === false && html`<${Hint}>With drift, these proportions and their intervals may be wrong.<//>`}
      <${Estimate} labels=${version.labels} proportions=${proportions} intervals=${intervals} />
    `}
  `;
}
