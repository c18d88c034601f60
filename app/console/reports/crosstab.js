// A cross-tabulation: how each group divides among the labels.

import { call, send, versionPath } from "../lib/api.js";
import { saveCsv } from "../lib/download.js";
import { number, percent, span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Button } from "../ui/actions.js";
import { Legend, Track, colour } from "../ui/charts.js";
import { Card, Hint } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Notices, warnings } from "../ui/notice.js";
import { Table } from "../ui/table.js";

const PAGE = 60;
const BOUNDS = "color-mix(in srgb, var(--muted) 25%, transparent)";

export function Crosstab({ version, by }) {
  const [path, title] = [`${versionPath(version)}/crosstab`, `Labels by ${by.join(" and ")}`];

  async function download(per_bag) {
    const reply = await send("GET", path, { query: { by, per_bag }, accept: "text/csv" });
    saveCsv([await reply.blob()], `${[version.model, "by", ...by].join("-")}${per_bag ? "-per-bag" : ""}.csv`);
  }

  const row = ({ group, label, proportion, interval, bounds, count }) => [
    Object.values(group).map((value) => value ?? "(missing)").join(", "),
    label,
    html`<${Track} spans=${[[...bounds, BOUNDS], [...interval, colour(version.labels, label)]]} point=${proportion} />`,
    html`<strong>${percent(proportion)}</strong>`,
    ...[span(interval), span(bounds), number(count)].map((text) => html`<span class="whole">${text}</span>`),
  ];
  const show = ({ cells, confidence, warnings: found }) => {
    const interval = `${percent(confidence, 0)} interval`;
    return html`
      <${Notices} items=${warnings(found)} />
      <${Hint}>The estimates and intervals assume that a group behaves much the same in every bag. Only the bounds hold without that.<//>
      <${Legend} entries=${[["estimate", "var(--ink)"], [`${interval}, in the label's colour`, colour(version.labels, version.labels[0])], ["bounds: all that the totals allow", BOUNDS]]} />
      <${Table} records label=${title} headings=${[Object.keys(cells[0].group).join(", "), "Label", "Share of the group", "Estimate", interval, "Bounds", "Count"]} items=${cells} row=${row} pageSize=${PAGE} />
      <div class="row">
        <${Button} action=${() => download(false)}>Download CSV<//>
        <${Button} action=${() => download(true)}>Download CSV for each bag<//>
      </div>
    `;
  };
  return html`<${Card} title=${title}><${Loaded} load=${() => call("GET", path, { query: { by } })} show=${show} /><//>`;
}
