// A model's versions, side by side.

import { count, moment, withInterval } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Badge, Card, Details, unseen } from "../ui/layout.js";
import { Table } from "../ui/table.js";
import { Import } from "../uploads/import.js";
import { Status, VersionButtons, optionsInWords, sourcesInWords } from "./version-parts.js";

export function VersionsPage({ model }) {
  const row = (version) => [
    html`
      <a class="whole" href=${modelAddress(model.name, `versions/${version.version}`)}>Version ${version.version}</a> <${Status} version=${version} />
      <p class="hint">${moment(version.created_at)}</p>
    `,
    html`<p>${sourcesInWords(version)}</p>${optionsInWords(version).map((text) => html`<p class="hint">${text}</p>`)}`,
    version.report && accuracy(version.report),
    version.report && (version.report.warnings.length ? html`<${Badge} tone="warn">${count(version.report.warnings.length, "warning")}<//>` : "none"),
    html`<div class="actions"><${VersionButtons} model=${model} version=${version} /></div>`,
  ];
  return html`
    <${Card} title="Versions">
      ${model.versions.length
        ? html`<${Table} records label="Versions" headings=${["Version", "Fitted on", "Accuracy", "Warnings", unseen("Actions")]} items=${model.versions} row=${row} />`
        : html`<p>There are none yet. <a href=${modelAddress(model.name, "fit")}>Fit the bags</a> to make one.</p>`}
      <${Details} title="Import a version"><${Import} model=${model} /><//>
    <//>
  `;
}

function accuracy({ estimated_accuracy: estimated, measured_accuracy: measured }) {
  const line = ({ value, low, high }, how) => html`<p>${withInterval(value, [low, high])}</p><p class="hint">${how}</p>`;
  return html`
    ${measured && line(measured, "measured on the checks")}
    ${estimated ? line(estimated, estimated.conditional ? "estimated, conditional" : "estimated") : html`<p class="hint">estimate withheld</p>`}
  `;
}
