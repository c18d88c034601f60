// What a user states about a bag's rows: what is known of their labels, and their role.

import { html } from "../lib/html.js";
import { Radios, Select } from "../ui/fields.js";
import { Hint } from "../ui/layout.js";
import { SharesFields, blankShares, sharesOf, sharesQuery, unknownSharesQuery } from "./shares.js";

export const ROLES = { train: "to learn from", feedback: "corrections", check: "checks" };
const ROLE_HINTS = {
  train: "The rows are typical of their labels.",
  feedback: "The rows were picked, such as mistakes, and have one label.",
  check: "The rows only measure accuracy, and have one label.",
};

/** Returns the first values of the fields, for a new bag or for one that exists. */
export function statementDefaults(labels, bag = null) {
  const shares = bag?.proportions ? sharesOf(bag.proportions) : blankShares(labels);
  return { known: bag && !bag.proportions ? "nothing" : "shares", shares, label_column: "", role: bag?.role ?? "train" };
}

/** Returns the API's parameters for what is known of the labels. */
export function statementQuery({ known, shares, label_column }) {
  if (known === "column") return { label_column };
  if (known === "labels") return unknownSharesQuery(shares);
  return known === "shares" ? sharesQuery(shares) : {};
}

/** With the `columns` of a table, one of them may hold the labels. */
export function StatementFields({ values: { known, role }, field, labels, columns = [] }) {
  const options = [["shares", "Their proportions"], ["labels", "Their names, but the proportions are unknown"]];
  if (columns.length > 1 || known === "column") options.push(["column", "Each row's label, in a column"]);
  options.push(["nothing", "Nothing"]);
  return html`
    <${Radios} ...${field("known")} label="What do you know of the labels?" options=${options} />
    ${["shares", "labels"].includes(known) && html`<${SharesFields} ...${field("shares")} labels=${labels} figures=${known === "shares" ? "ranges" : "none"} />`}
    ${known === "nothing" && html`<${Hint}>Such a bag is counted by aggregates, or shows a fit what new rows will resemble.<//>`}
    <div class="fields">
      ${known === "column" && html`<${Select} ...${field("label_column")} required none="Choose…" options=${columns} hint="Each label gets a bag of its own." />`}
      <${Select} ...${field("role")} options=${Object.entries(ROLES)} hint=${ROLE_HINTS[role]} />
    </div>
  `;
}
