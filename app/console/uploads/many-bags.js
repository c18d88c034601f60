// Makes many bags of a table of rows and a table of results, or of one table that holds both.

import { all, call, modelPath, pairs } from "../lib/api.js";
import { bagsInWords, count, isSameColumn, listed, sum, valueFor } from "../lib/format.js";
import { html } from "../lib/html.js";
import { formOf } from "../lib/sources.js";
import { TITLES } from "../lib/wording.js";
import { confirmLoss } from "../ui/dialog.js";
import { Checkbox, Checkboxes, Radios, Select, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { LAYOUT_DEFAULTS, LayoutFields, layoutQuery } from "./layout.js";
import { UploadForm } from "./upload-form.js";

const FILES = [["two", "Two: the rows, and the results"], ["one", "One, with each bag's groups and its results"]];
const ROWS = [["single", "One person or thing"], ["counted", "Many, counted in one column"], ["groups", "A bag, with a count for each group"]];

/** If it `tabulates`, a fit follows that estimates how each group divides among the labels. */
export function ManyBags({ model, tabulates = false }) {
  const [{ files, rows, results: second }, fileField] = useFields({ files: "two", rows: null, results: null });
  const isOne = files === "one";
  const results = isOne ? rows : second;
  const [ofRows, ofResults] = [rows?.columns ?? [], results?.columns ?? []];
  const [values, field] = useFields(guesses(ofRows, ofResults, isOne, tabulates), JSON.stringify([ofRows, ofResults, isOne]));

  const { bag_column, rowMeaning } = values;
  const partnerOf = (name) => valueFor(values.partners, name) ?? ofResults.find((other) => isSameColumn(name, other)) ?? "";
  const spare = without(ofRows, bag_column);
  const people = {
    group_columns: rowMeaning === "groups" ? values.group_columns.filter((name) => spare.includes(name)) : [],
    count_column: rowMeaning === "counted" ? values.count_column : "",
    weight_column: isOne ? "" : values.weight_column,
  };
  const figures = without(ofResults, [...bag_column.map(partnerOf), ...(isOne ? people.group_columns : [])]);
  const features = without(spare, [...Object.values(people).flat(), ...(isOne ? values.labels : [])]);
  const ticked = (values.crosstabs ?? (features.length === 1 ? features : [])).filter((name) => features.includes(name));
  const by = rowMeaning === "groups" ? ["group"] : ticked;

  function request() {
    if (!bag_column.length) throw new Error(`Tick the “${TITLES.bag_column}”. They appear once the files are read.`);
    if (rowMeaning === "groups" && !people.group_columns.length) throw new Error(`Tick the “${TITLES.group_columns}”.`);
    const { sheet, decimal, dates } = rows.reading;
    const own = isOne
      ? { covariate_columns: values.covariate_columns.filter((name) => features.includes(name)) }
      : { proportions_bag_column: bag_column.map(partnerOf), proportions_sheet: results.reading.sheet, proportions_decimal: results.reading.decimal || "auto" };
    const unit = values.unit === "fraction" ? "" : values.unit;
    const choices = { unmatched: values.unmatched && "skip", other_bags: values.deletesOthers && "delete" };
    const fields = { sheet, decimal, dates, bag_column, unit, ...people, ...own, ...layoutQuery(values, figures), ...choices };
    return formOf(isOne ? { rows } : { rows, proportions: results }, pairs(fields));
  }

  async function upload(name) {
    const sent = request();
    if (model && !(await confirmReplacements(name, sent, values.deletesOthers))) return;
    const { items, skipped, notes } = await call("POST", `${modelPath(name)}/bags`, sent);
    const left = skipped.length ? [{ message: `Skipped ${count(skipped.length, "bag")}: ${listed(skipped)}.` }] : [];
    return { summary: `Uploaded ${bagsInWords(items)}.`, notes: [...left, ...notes] };
  }

  const partnerField = (name) => html`
    <${Select} key=${name} label="“${name}” in the results" required none="Choose…" options=${ofResults} value=${partnerOf(name)}
      onChange=${(partner) => field("partners").onChange({ ...values.partners, [name]: partner })} />
  `;
  return html`
    <${UploadForm} model=${model} upload=${upload} fit=${tabulates && { crosstabs: by.length ? [by] : [] }} inputs=${[rows?.body, results?.body]}>
      <${Radios} ...${fileField("files")} label="How many tables do you have?" options=${FILES} />
      <div class="columns">
        <${FilePicker} ...${fileField("rows")} rowKind="table" label=${isOne ? "The table" : "The rows"}
          hint=${isOne ? "Such as precinct, young, old, yes, no" : "Each names its bag, as voters name their precinct"} />
        ${!isOne && html`<${FilePicker} ...${fileField("results")} rowKind="table" results label="The results" hint="Each bag's counts or shares, such as its votes" />`}
      </div>
      ${ofRows.length > 0 && ofResults.length > 0 && html`
        <h2>The rows</h2>
        <${Checkboxes} ...${field("bag_column")} options=${ofRows} hint="Such as the precinct, or the county and the precinct." />
        ${!isOne && html`
          <div class="fields">${bag_column.map(partnerField)}</div>
          <${Radios} ...${field("rowMeaning")} label="A row stands for" options=${ROWS} />
          <div class="fields">
            ${rowMeaning === "counted" && html`<${Select} ...${field("count_column")} required none="Choose…" options=${spare} />`}
            <${Select} ...${field("weight_column")} none="none" options=${spare} />
          </div>
        `}
        ${rowMeaning === "groups" && html`<${Checkboxes} ...${field("group_columns")} options=${spare} />`}
        ${tabulates && rowMeaning !== "groups" && html`
          <${Checkboxes} ...${field("crosstabs")} value=${by} options=${features} hint="The groups whose division among the labels you want, such as those by age." />
        `}
        <h2>The results</h2>
        <${LayoutFields} values=${values} field=${field} columns=${figures} filterable=${ofResults} restHint="Such as those who did not vote" />
        ${isOne && features.length > 0 && html`<${Checkboxes} ...${field("covariate_columns")} options=${features} hint="They must not be results." />`}
        <${Checkbox} ...${field("unmatched")} />
        ${model?.bags.length > 0 && html`<${Checkbox} ...${field("deletesOthers")} label="Erase the model's bags that these tables lack" />`}
      `}
    <//>
  `;
}

function guesses(ofRows, ofResults, isOne, tabulates) {
  const count_column = ofRows.find((name) => isSameColumn(name, "count")) ?? "";
  const shared = without(ofRows, [count_column]).filter((name) => ofResults.some((other) => isSameColumn(name, other)));
  const value_column = ofResults.find((name) => isSameColumn(name, "count"));
  const others = without(ofResults, [value_column]).filter((name) => !shared.some((key) => isSameColumn(name, key)));
  return {
    ...LAYOUT_DEFAULTS,
    ...(value_column && others.length === 1 && { form: "long", label_column: others[0], value_column }),
    unit: tabulates ? "auto" : "",
    bag_column: isOne ? ofRows.slice(0, 1) : shared,
    partners: {},
    rowMeaning: isOne ? "groups" : count_column ? "counted" : "single",
    count_column,
    weight_column: "",
    group_columns: [],
    covariate_columns: [],
    crosstabs: null,
    unmatched: false,
    deletesOthers: false,
  };
}

// Only the service can tell which bags the tables name, so it reads them once without storing them.
async function confirmReplacements(model, request, deletesOthers) {
  const bags = await all(`${modelPath(model)}/bags`);
  if (!bags.length) return true;
  const incoming = new Map(Object.entries((await call("POST", "preview/bags", request)).row_counts));
  const replaced = bags.filter((bag) => incoming.has(bag.name));
  const erased = bags.filter((bag) => deletesOthers && bag.role === "train" && !incoming.has(bag.name));
  const [names, newRows] = [(some) => listed(some.map((bag) => bag.name)), sum(replaced.map((bag) => incoming.get(bag.name)))];
  const losses = [
    replaced.length > 0 && `This replaces ${bagsInWords(replaced)} by ${count(newRows, "row")}, with new proportions: ${names(replaced)}.`,
    erased.length > 0 && `This erases ${bagsInWords(erased)}: ${names(erased)}.`,
  ];
  return !losses.some(Boolean) || confirmLoss("Replace the model's bags?", losses, "Replace");
}

const without = (names, taken) => names.filter((name) => !taken.includes(name));
