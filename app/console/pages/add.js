// Adds to a model that exists.

import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Card } from "../ui/layout.js";
import { Aggregate } from "../uploads/aggregate.js";
import { ManyBags } from "../uploads/many-bags.js";
import { OneBag } from "../uploads/one-bag.js";

const ADDITIONS = [
  { name: "one", title: "Add a bag", Upload: OneBag },
  { name: "many", title: "Add many bags from tables", Upload: ManyBags },
  { name: "aggregate", title: "Add a report as an aggregate", Upload: Aggregate },
];

/** Returns the uploads that suit the model's kind of row. */
export const additions = (model) => (model.row_kind === "table" ? ADDITIONS : ADDITIONS.slice(0, 1));

export function AddPage({ model, detail, query }) {
  const { title, Upload } = ADDITIONS.find(({ name }) => name === detail) ?? ADDITIONS[0];
  return html`
    <${Card} title=${query.bag ? `Add rows to “${query.bag}”` : title}><${Upload} model=${model} bag=${query.bag} /><//>
    <p><a href=${modelAddress(model.name)}>Back to the bags</a></p>
  `;
}
