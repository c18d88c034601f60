// A model's bags and aggregates.

import { aggregatePath, bagPath, call, send } from "../lib/api.js";
import { bagsInWords, count, listed, number, proportionsInWords } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { announce, modelAddress } from "../lib/navigation.js";
import { Button } from "../ui/actions.js";
import { Shares } from "../ui/charts.js";
import { confirmLoss } from "../ui/dialog.js";
import { Input } from "../ui/fields.js";
import { Badge, Card, Hint, unseen } from "../ui/layout.js";
import { done } from "../ui/notice.js";
import { Table } from "../ui/table.js";
import { ROLES } from "../uploads/statement.js";
import { additions } from "./add.js";
import { editBag } from "./edit-bag.js";
import { Readiness } from "./readiness.js";
import { isUnfinished } from "./version-parts.js";

const PAGE = 20;

export function BagsPage({ model }) {
  const [search, setSearch] = useState("");
  const found = model.bags.filter((bag) => bag.name.toLowerCase().includes(search.trim().toLowerCase()));
  const links = additions(model).map(({ name, title }) => html`<a class="button" href=${modelAddress(model.name, `bags/${name}`)}>${title}</a>`);
  return html`
    <${Readiness} model=${model} />
    <div class="row">${links}</div>
    ${model.bags.length > 0 && html`
      <${Card} title="Bags">
        ${(model.bags.length > PAGE || search) && html`<div class="fields"><${Input} type="search" label="Find a bag" value=${search} onChange=${setSearch} /></div>`}
        <${Table} records label="Bags" headings=${["Bag", "Rows", "Proportions", unseen("Actions")]} items=${found} row=${(bag) => bagRow(model, bag)} pageSize=${PAGE} />
        <${Hint}>${bagsInWords(found)}.<//>
      <//>
    `}
    ${model.aggregates.length > 0 && html`
      <${Card} title="Aggregates">
        <${Table} records label="Aggregates" headings=${["Aggregate", "By", "Labels", "Cells", "Noise", "Counts the rows of", unseen("Actions")]}
          items=${model.aggregates} row=${(aggregate) => aggregateRow(model, aggregate)} />
      <//>
    `}
  `;
}

function bagRow(model, bag) {
  const { name, role, row_count, proportions } = bag;

  async function erase() {
    const path = bagPath(model.name, name);
    const now = await call("GET", path);
    const orphans = model.aggregates.filter((aggregate) => aggregate.bag === name).map((aggregate) => aggregate.name);
    const losses = [
      `This erases its ${count(now.row_count, "row")}${now.proportions ? `, and its proportions: ${proportionsInWords(now.proportions)}` : ""}.`,
      orphans.length > 0 && `Nothing is left for ${listed(orphans)} to count.`,
      ...effectsOnVersions(model, (version) => version.bags.includes(name)),
    ];
    if (!(await confirmLoss(`Erase the bag “${name}”?`, losses, "Erase"))) return;
    await send("DELETE", path);
    announce(done(`Erased the bag “${name}”.`));
  }

  const isExact = proportions && !Object.values(proportions).some(Array.isArray);
  return [
    html`${name} ${role !== "train" && html`<${Badge}>${ROLES[role]}<//>`}`,
    number(row_count),
    isExact ? html`<${Shares} labels=${model.labels} shares=${proportions} />` : proportions ? proportionsInWords(proportions) : "none stated",
    html`
      <div class="actions">
        <${Button} kind="quiet" action=${() => editBag(model, name)} label="Edit ${name}">Edit<//>
        <a href=${modelAddress(model.name, "bags/one", { bag: name })} aria-label="Add rows to ${name}">Add rows</a>
        <${Button} kind="quiet" action=${erase} label="Erase ${name}">Erase<//>
      </div>
    `,
  ];
}

function aggregateRow(model, { name, by, labels, cell_count, noise, bag }) {
  async function erase() {
    const losses = [`This erases its ${count(cell_count, "cell")}. The rows stay.`, ...effectsOnVersions(model, (version) => version.aggregates?.includes(name))];
    if (!(await confirmLoss(`Erase the aggregate “${name}”?`, losses, "Erase"))) return;
    await send("DELETE", aggregatePath(model.name, name));
    announce(done(`Erased the aggregate “${name}”.`));
  }

  const button = html`<div class="actions"><${Button} kind="quiet" action=${erase} label="Erase aggregate ${name}">Erase<//></div>`;
  return [name, by.join(", "), labels.join(", "), number(cell_count), noise || "none", bag ?? "all bags", button];
}

function effectsOnVersions(model, usesIt) {
  const users = model.versions.filter(usesIt);
  const numbers = (some) => some.map(({ version }) => version).reverse().join(", ");
  const [running, ready] = [numbers(users.filter(isUnfinished)), numbers(users.filter(({ status }) => status === "ready"))];
  return [running && `The fit of version ${running} is cancelled.`, ready && `What version ${ready} learned from it stays, until you erase that too.`];
}
