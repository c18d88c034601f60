// Uploads an aggregate and, for a new model, the rows that it counts.

import { aggregatePath, bagPath, call, find } from "../lib/api.js";
import { count, isSameColumn, listed } from "../lib/format.js";
import { stem } from "../lib/formats.js";
import { html } from "../lib/html.js";
import { requestOf } from "../lib/sources.js";
import { TITLES } from "../lib/wording.js";
import { confirmLoss } from "../ui/dialog.js";
import { Checkboxes, Input, Select, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { Notice } from "../ui/notice.js";
import { LAYOUT_DEFAULTS, LayoutFields, layoutQuery } from "./layout.js";
import { UploadForm } from "./upload-form.js";

const BAG = "rows";

export function Aggregate({ model }) {
  const [{ rows, table }, fileField] = useFields({ rows: null, table: null });
  const [ofRows, ofTable] = [model?.columns ?? rows?.columns ?? [], table?.columns ?? []];
  const keys = ofTable.filter((name) => ofRows.some((other) => isSameColumn(name, other)));
  const defaults = { ...LAYOUT_DEFAULTS, name: stem(table?.name ?? ""), by: keys, unit: "auto", noise: "", bag: "" };
  const [values, field] = useFields(defaults, JSON.stringify([keys, ofTable]));
  const figures = ofTable.filter((name) => !values.by.includes(name));
  const bags = model?.bags.filter((bag) => bag.role === "train").map((bag) => bag.name) ?? [];

  async function upload(target) {
    const { by, unit, noise, bag } = values;
    if (!by.length) throw new Error(`Tick the “${TITLES.by}”: those that the report shares with the rows.`);
    const path = aggregatePath(target, values.name.trim());
    const request = requestOf(table, { ...layoutQuery(values, figures), by, noise, bag, unit: unit !== "auto" && unit });
    const old = model && (await find(path));
    const loss = old && `This erases its ${count(old.cell_count, "cell")}, which count ${listed(old.labels)} by ${listed(old.by)}.`;
    if (old && !(await confirmLoss(`Replace the aggregate “${old.name}”?`, [loss], "Replace"))) return;
    const stored = !model && (await call("PUT", bagPath(target, BAG), requestOf(rows)));
    const { name, cell_count, notes } = await call("PUT", path, request);
    const parts = [stored && count(stored.row_count, "row"), `the aggregate “${name}”, with ${count(cell_count, "cell")}`];
    return { summary: `Uploaded ${parts.filter(Boolean).join(" and ")}.`, notes: [...(stored?.notes ?? []), ...notes] };
  }

  const isRead = ofRows.length > 0 && ofTable.length > 0;
  return html`
    <${UploadForm} model=${model} upload=${upload} inputs=${[rows?.body, table?.body]}>
      <div class="columns">
        ${!model && html`<${FilePicker} ...${fileField("rows")} rowKind="table" label="The rows" hint="Without labels, such as every click" />`}
        <${FilePicker} ...${fileField("table")} rowKind="table" results label="The report" hint="Counts of labels, such as conversions by campaign" />
      </div>
      ${isRead && !keys.length && html`<${Notice} tone="warn" text="The report shares no column with the rows. Name its keys as the rows do: ${listed(ofRows)}." />`}
      ${keys.length > 0 && html`
        <${Checkboxes} ...${field("by")} options=${keys} hint="The report counts the rows by these." />
        <${LayoutFields} values=${values} field=${field} columns=${figures} filterable=${ofTable} restHint="Such as those who did not convert" />
        <div class="fields">
          <${Input} ...${field("name")} label="Aggregate name" required maxlength="200" />
          <${Input} ...${field("noise")} type="number" min="0" step="any" hint="The standard deviation of any noise in the counts" />
          ${bags.length > 1 && html`<${Select} ...${field("bag")} none="those of all bags" options=${bags} />`}
        </div>
      `}
    <//>
  `;
}
