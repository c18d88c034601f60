// A model's name, tabs and running fits, around the page of one tab.

import { loadModel } from "../lib/api.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Badge, Tabs, Title } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { AddPage } from "./add.js";
import { BagsPage } from "./bags.js";
import { DriftPage } from "./drift.js";
import { EvaluatePage } from "./evaluate.js";
import { FitPage } from "./fit.js";
import { PredictPage } from "./predict.js";
import { RunningFits } from "./running-fits.js";
import { SettingsPage } from "./settings.js";
import { VersionPage } from "./version.js";
import { VersionsPage } from "./versions.js";

// A tab's `Detail` is the page that one more part of the address leads to.
const TABS = [
  { name: "bags", title: "Bags", Page: BagsPage, Detail: AddPage, needsBags: true },
  { name: "fit", title: "Fit", Page: FitPage, needsBags: true },
  { name: "versions", title: "Versions", Page: VersionsPage, Detail: VersionPage },
  { name: "predict", title: "Predict", Page: PredictPage },
  { name: "evaluate", title: "Evaluate", Page: EvaluatePage },
  { name: "drift", title: "Drift", Page: DriftPage },
  { name: "settings", title: "Settings", Page: SettingsPage, needsBags: true },
];

export function ModelPage({ route: { address, parts, query } }) {
  const [, name, tabName, detail] = parts;
  const tab = TABS.find((one) => one.name === tabName) ?? TABS[0];
  const show = (model) => html`
    <div class="state" role="status">
      ${model.active_version ? html`<${Badge} tone="good">version ${model.active_version} is active<//>` : html`<${Badge}>no active version<//>`}
    </div>
    <${RunningFits} versions=${model.versions} />
    <${(detail && tab.Detail) || tab.Page} model=${model} detail=${detail} query=${query} />
  `;
  return html`
    <div class="stack model">
      <${Title} text=${name} />
      <${Tabs} label="The model's pages" links=${TABS.map((one) => [modelAddress(name, one.name), one.title, one === tab])} />
      <${Loaded} key=${address} load=${() => loadModel(name, tab.needsBags)} show=${show} />
    </div>
  `;
}
