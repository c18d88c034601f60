// The first page: every model, and the ways to start another.

import { all } from "../lib/api.js";
import { listed, rowNoun } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Card, Hint, Title } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Table } from "../ui/table.js";
import { JOBS } from "./start.js";

export function HomePage() {
  const show = (models) => html`
    ${models.length > 0
      ? html`<${Card}><${Table} records label="Models" headings=${["Model", "Learns from", "Labels", "Active"]} items=${models} row=${row} /><//>`
      : html`<${Hint}>There are none yet. A model learns to label single rows from bags: groups of rows of which you know only the labels' proportions.<//>`}
    <h2>Start a model. What do you have?</h2>
    <div class="jobs">
      ${JOBS.map(({ name, title, summary }) => html`<a class="card" href="#/new/${name}"><strong>${title}</strong><span>${summary}</span></a>`)}
    </div>
    <p><a href="#/new/import">Import a version that was fitted elsewhere</a></p>
  `;
  return html`<${Title} text="Models" /><${Loaded} load=${() => all("models")} show=${show} />`;
}

function row({ name, row_kind, labels, active_version: active, fittable }) {
  return [
    html`<a href=${modelAddress(name)}>${name}</a>`,
    `${rowNoun(row_kind)}s`,
    labels.length ? listed(labels) : "none yet",
    active ? html`<a href=${modelAddress(name, `versions/${active}`)}>Version ${active}</a>` : `none; ${fittable ? "ready to fit" : "not ready to fit"}`,
  ];
}
