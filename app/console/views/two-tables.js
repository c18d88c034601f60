// The fields that add many bags, from a table of rows and a table of results, or one table with both.

import { call, modelPath } from "../api.js";
import { choice, field, fill, h, select } from "../dom.js";
import { dropZone } from "../files.js";

export function twoTables() {
  const columns = { rows: [], proportions: [] };
  const zone = (key, title) =>
    dropZone(title, {
      onRead: (_, preview) => ((columns[key] = Object.keys(preview.columns)), offer()),
      previewQuery: { results: key === "proportions" },
    });
  const zones = { rows: zone("rows", "Rows, each with its bag"), proportions: zone("proportions", "Proportions, a row for each bag") };
  const [keys, labels, groups, covariates] = [h(".row"), h(".row"), h(".row"), h(".row")];
  const single = choice("The first table counts groups, and holds the results too", { type: "checkbox", onchange: offer });
  const people = { count_column: select([]), weight_column: select([]) };
  const unit = select([["", "fractions or with %, but counts beside counts or weights"], ["percent", "percentages"], ["count", "counts"]]);
  const [rest, skip] = [h("input"), choice("Skip bags that have no rows or no results", { type: "checkbox" })];
  const long = choice("The results have a line for each bag and label", { type: "checkbox", onchange: showForm });
  const pickers = { label_column: select([]), value_column: select([]), total_column: select([]) };
  const [rowsKey, resultsKey, whereColumn, whereValue] = [select([]), select([]), select([]), h("input")];
  const group = (title, boxes) => h("fieldset", {}, h("legend", {}, title), boxes);
  const ticked = (boxes) => [...boxes.querySelectorAll(":checked")].map((box) => box.value);
  const wideFields = group("Columns that are labels", labels);
  const longFields = h(".row", { hidden: true }, field("Column of labels", pickers.label_column), field("Column of values", pickers.value_column));
  const covariateFields = group("Other columns to learn from, which must not be results", covariates);
  const otherKeys = h(".row", {}, field("Or this one of the rows", rowsKey), field("with this one of the results", resultsKey));
  const options = h(
    ".stack",
    { hidden: true },
    group("Columns that name the bag", [keys, otherKeys]),
    h(
      "details",
      {},
      h("summary", {}, "If a row stands for many people"),
      h(
        ".stack",
        {},
        group("Columns that each count one group", groups),
        covariateFields,
        h(".row", {}, field("Or a column with each row's count", people.count_column), field("Survey weights", people.weight_column)),
      ),
    ),
    long,
    wideFields,
    longFields,
    h(".row", {}, field("The values are", unit), field("Out of a total in", pickers.total_column), field("A label for the rest, if any", rest)),
    h(".row", {}, field("Keep only the results where", whereColumn), field("has the value", whereValue)),
    skip,
  );

  function showForm() {
    [wideFields.hidden, longFields.hidden] = [long.control.checked, !long.control.checked];
  }

  function offer() {
    const isSingle = single.control.checked;
    const results = isSingle ? columns.rows : columns.proportions;
    const plain = (name) => name.toLowerCase().replace(/[\s_-]/g, "");
    const isCount = (name) => plain(name) === "count";
    const shared = isSingle ? [] : results.filter((name) => !isCount(name) && columns.rows.some((other) => plain(other) === plain(name)));
    const boxes = (names, checked) => names.map((name) => choice(name, { type: "checkbox", value: name, checked }));
    const list = (picker, names) => fill(picker, ["", ...names].map((value) => h("option", { value }, value || "none")));
    fill(keys, isSingle ? boxes(results, false) : boxes(shared, true));
    // A total is no label, and with counts nothing else would show the mistake.
    fill(labels, boxes(results.filter((name) => !shared.includes(name)), false));
    for (const place of [groups, covariates]) fill(place, boxes(columns.rows.filter((name) => !shared.some((key) => plain(key) === plain(name))), false));
    for (const picker of [rowsKey, ...Object.values(people)]) list(picker, columns.rows);
    for (const picker of [resultsKey, whereColumn, ...Object.values(pickers)]) list(picker, results);
    people.count_column.value = (!isSingle && columns.rows.find(isCount)) || "";
    options.querySelector("details").open = isSingle || Boolean(people.count_column.value);
    options.hidden = !columns.rows.length || !results.length;
    zones.proportions.element.hidden = zones.proportions.input.disabled = otherKeys.hidden = isSingle;
    covariateFields.hidden = !isSingle;
  }

  function layout() {
    const named = (picker) => [...ticked(keys), picker.value].filter(Boolean);
    const { label_column, value_column } = pickers;
    const values = long.control.checked ? { label_column: label_column.value, value_column: value_column.value } : { labels: ticked(labels) };
    if (!named(rowsKey).length || Object.values(values).some((value) => !value.length)) {
      throw new Error("Choose the columns that name the bag, and those of the labels.");
    }
    const where = whereColumn.value && `${whereColumn.value}:${whereValue.value}`;
    const counted = { group_columns: ticked(groups), covariate_columns: ticked(covariates), weight_column: people.weight_column.value };
    counted.count_column = counted.group_columns.length ? "" : people.count_column.value;
    return { bag_column: named(rowsKey), proportions_bag_column: named(resultsKey), ...values, ...counted, total_column: pickers.total_column.value, where };
  }

  async function send(target) {
    const body = new FormData();
    const [rows, proportions] = [zones.rows.request(), !single.control.checked && zones.proportions.request()];
    for (const [name, file] of Object.entries(proportions ? { rows, proportions } : { rows })) {
      const type = file.query.charset ? `${file.type}; charset=${file.query.charset}` : file.type;
      body.append(name, file.body.slice(0, undefined, type));
    }
    const fields = {
      ...rows.query,
      charset: "",
      decimal: rows.query.decimal || (proportions.query?.decimal ?? ""),
      proportions_sheet: proportions.query?.sheet ?? "",
      ...layout(),
      unit: unit.value,
      rest: rest.value.trim(),
      unmatched: skip.control.checked ? "skip" : "",
    };
    for (const [name, values] of Object.entries(fields)) [values].flat().forEach((value) => body.append(name, value));
    return call("POST", `${modelPath(target)}/bags`, { body });
  }

  return { element: h(".stack", {}, h(".columns", {}, zones.rows.element, zones.proportions.element), single, options), send };
}
