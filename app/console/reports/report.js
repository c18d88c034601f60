// A version's report. Warnings come first.

import { number, withInterval } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { TITLES, fieldsIn, inScreenWords } from "../lib/wording.js";
import { Track, colour } from "../ui/charts.js";
import { Card, Hint } from "../ui/layout.js";
import { Notice, warning } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { Accuracy, Rates } from "./accuracy.js";
import { BagFit } from "./bag-fit.js";
import { Crosstab } from "./crosstab.js";
import { Thresholds } from "./thresholds.js";

const FEATURES_SHOWN = 10;
const UPLOAD_FIELDS = ["rest", "noise", "bag"];

export function Report({ version }) {
  const { labels, report, options } = version;
  const parts = { labels, report };
  return html`
    ${report.warnings.map(({ message }) => html`<${Warning} version=${version} message=${message} />`)}
    ${!report.warnings.length && html`<${Notice} tone="good" text="There are no warnings." />`}
    ${options.crosstabs?.map((by) => html`<${Crosstab} key=${JSON.stringify(by)} version=${version} by=${by} />`)}
    <div class="columns">
      <div class="stack">
        ${report.measured_accuracy && html`<${Card} title=${TITLES.measured_accuracy}><${Accuracy} ...${report.measured_accuracy} /><//>`}
        <${EstimatedAccuracy} ...${parts} />
        ${report.thresholds ? html`<${Card} title="Choosing a threshold"><${Thresholds} version=${version} byLabel=${report.thresholds} /><//>` : html`<${Features} ...${parts} />`}
      </div>
      <div class="stack">
        <${EstimatedProportions} ...${parts} />
        <${BagFit} ...${parts} />
        <${Aggregates} ...${parts} />
        ${report.thresholds && html`<${Features} ...${parts} />`}
      </div>
    </div>
  `;
}

/** Leads to the page that has the fields which a warning names. */
function Warning({ version: { model, version, options }, message }) {
  const named = fieldsIn(message);
  const link = named.some((name) => Object.hasOwn(options, name))
    ? html` <a href=${modelAddress(model, "fit", { like: version })}>Open the fit's options</a>`
    : named.some((name) => UPLOAD_FIELDS.includes(name)) && html` <a href=${modelAddress(model)}>Upload it again</a>`;
  return html`<${Notice} ...${warning(message)}>${link}<//>`;
}

function EstimatedAccuracy({ report: { estimated_accuracy: estimate, labels: rates, assumption, conditioning, aggregates } }) {
  const [assumed, hasAggregates] = [inScreenWords(assumption.summary), aggregates?.length > 0];
  return html`
    <${Card} title="Accuracy, estimated without labels">
      ${estimate
        ? html`<${Accuracy} ...${estimate} /><p class=${estimate.conditional ? "" : "muted"}>${assumed}</p><${Rates} byLabel=${rates} />`
        : html`
            <p class="figure muted">Withheld</p>
            <p>${hasAggregates ? "Aggregates" : "These bags"} allow no reliable estimate. Measure it on a few labelled rows, under “Evaluate”.</p>
            <${Hint}>${assumed} ${!hasAggregates && inScreenWords(conditioning.summary)}<//>
          `}
    <//>
  `;
}

function EstimatedProportions({ labels, report }) {
  const items = Object.entries(report.estimated_proportions ?? {}).flatMap(([bag, { proportions, intervals }]) =>
    labels.map((label) => [bag, label, withInterval(proportions[label], intervals[label])]),
  );
  const title = TITLES.estimated_proportions;
  return items.length > 0 && html`<${Card} title=${title}><${Table} label=${title} headings=${["Bag", "Label", "Share, and its 95% interval"]} items=${items} /><//>`;
}

function Aggregates({ report: { aggregates = [] } }) {
  const row = ({ name, by, cell_count, matched_cells, suppressed_cells, row_count, noise }) => [
    html`${name}<p class="hint">by ${by.join(", ")}</p>`,
    ...[cell_count, matched_cells, suppressed_cells, row_count].map(number),
    noise || "none",
  ];
  const headings = ["Aggregate", "Cells", "With rows", "Suppressed", "Rows", "Noise"];
  return aggregates.length > 0 && html`<${Card} title="Aggregates"><${Table} records label="Aggregates" headings=${headings} items=${aggregates} row=${row} /><//>`;
}

function Features({ labels, report }) {
  const features = report.features.filter(({ importance }) => importance > 0);
  const row = ({ feature, importance, label }) => [
    html`${feature}${label && html` <span class="hint">for ${label}</span>`}`,
    html`<${Track} spans=${[[0, importance / features[0].importance, colour(labels, label)]]} />`,
    (100 * importance).toFixed(2),
  ];
  return html`
    <${Card} title="What matters most">
      ${features.length
        ? html`
            <${Hint}>How many percentage points each moves a probability, on average over the rows.<//>
            <${Table} label="Features" headings=${["Feature", "Weight", "Points"]} items=${features} row=${row} pageSize=${FEATURES_SHOWN} />
          `
        : html`<${Hint}>No feature moves the answers.<//>`}
    <//>
  `;
}
