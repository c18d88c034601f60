// How a published table is laid out, which results and aggregates have in common.

import { html } from "../lib/html.js";
import { LONG_FORM, TITLES } from "../lib/wording.js";
import { Checkboxes, Group, Input, List, Radios, Select } from "../ui/fields.js";
import { unseen } from "../ui/layout.js";

const UNITS = [["auto", "tell from the figures"], ["count", "counts"], ["percent", "percentages"], ["fraction", "fractions"]];

// No label is ticked at first: a total is none, and with counts nothing else would show the mistake.
export const LAYOUT_DEFAULTS = { form: "wide", labels: [], kept: "", label_column: "", value_column: "", total_column: "", rest: "", where: [] };

/** Returns the API's parameters but for `unit`, which each route spells in its own way. */
export function layoutQuery(values, columns) {
  const { form, kept, label_column, value_column, total_column, rest, where } = values;
  const labels = values.labels.filter((name) => columns.includes(name));
  if (form === "wide" && !labels.length) throw new Error(`Under “${TITLES.labels}”, tick the column of each label.`);
  return {
    ...(form === "wide" ? { labels } : { label_column, value_column, labels: kept.split("\n").map((label) => label.trim()) }),
    total_column,
    rest: rest.trim(),
    where: where.map(({ column, value }) => `${column}:${value}`),
  };
}

/** `columns` are those that may hold figures or labels, and `filterable` are all of the table's. */
export function LayoutFields({ values, field, columns, filterable, restHint }) {
  const filter = (one, change, number) => html`
    <${Select} label=${["Keep lines where", unseen(` ${number}`)]} required none="Choose…" options=${filterable} value=${one.column} onChange=${(column) => change({ ...one, column })} />
    <${Input} label=${["has the value", unseen(` ${number}`)]} value=${one.value} onChange=${(value) => change({ ...one, value })} />
  `;
  return html`
    <${Radios} ...${field("form")} label="The table has" options=${[["wide", "A column for each label"], ["long", LONG_FORM]]} />
    ${values.form === "wide"
      ? html`<${Checkboxes} ...${field("labels")} options=${columns} hint="Tick the column of each label, and no total." />`
      : html`
          <div class="fields">
            <${Select} ...${field("label_column")} required none="Choose…" options=${columns} />
            <${Select} ...${field("value_column")} required none="Choose…" options=${columns} />
          </div>
          <${Input} ...${field("kept")} name="labels" label=${TITLES.labels} rows="2" hint="To keep only some, write one on each line." />
        `}
    <div class="fields">
      <${Select} ...${field("unit")} required none="Choose…" options=${UNITS} hint=${values.unit === "auto" && "Whole numbers are taken for counts"} />
      <${Select} ...${field("total_column")} none="none" options=${columns} hint="What the counts are out of" />
      <${Input} ...${field("rest")} maxlength="200" hint=${restHint} />
    </div>
    <${Group} label=${TITLES.where} hint="If the table holds more than you need, such as several contests or years.">
      <${List} ...${field("where")} item=${filter} blank=${{ column: "", value: "" }} noun="filter" />
    <//>
  `;
}
