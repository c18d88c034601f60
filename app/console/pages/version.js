// One version: how it was fitted, and then its report or why it has none.

import { send, versionPath } from "../lib/api.js";
import { save } from "../lib/download.js";
import { moment } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Report } from "../reports/report.js";
import { Button } from "../ui/actions.js";
import { Hint } from "../ui/layout.js";
import { Notice, failure, warning } from "../ui/notice.js";
import { Status, VersionButtons, isUnfinished, optionsInWords, sourcesInWords } from "./version-parts.js";

export function VersionPage({ model, detail }) {
  const version = model.versions.find((one) => one.version === Number(detail));
  if (!version) return html`<${Notice} tone="bad" text="There is no version ${detail}." />`;
  const { version: number, report, held_back, error } = version;
  const exported = async () => save(await (await send("GET", `${versionPath(version)}/export`)).blob(), `${model.name}-${number}.meanmap`);
  const embedding = report?.embedding && `Embedded by ${report.embedding.name}, revision ${report.embedding.revision.slice(0, 12)}`;
  return html`
    <div class="row middle spread">
      <h2>Version ${number} <${Status} version=${version} /></h2>
      <div class="actions">
        ${report && html`<a href=${modelAddress(model.name, "predict", { version: number })}>Predict with it</a>`}
        <a href=${modelAddress(model.name, "fit", { like: number })}>Fit again with other options</a>
        ${report && html`<${Button} kind="quiet" action=${exported}>Export<//>`}
        <${VersionButtons} model=${model} version=${version} />
      </div>
    </div>
    <${Hint}>${[moment(version.created_at), sourcesInWords(version), ...optionsInWords(version), embedding].filter(Boolean).join(" · ")}<//>
    ${held_back && !version.active && html`<${Notice} ...${warning(`This version was held back. ${held_back.detail}`)} />`}
    ${report && html`<${Report} version=${version} />`}
    ${!report && !isUnfinished(version) && html`<${Notice} ...${error ? failure({ message: error.detail }) : warning("The fit was cancelled.")} />`}
  `;
}
