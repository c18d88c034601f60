// The fields that add many bags, from a table of rows and a table of results.

import { call, modelPath } from "../api.js";
import { choice, field, fill, h, select } from "../dom.js";
import { dropZone } from "../files.js";

export function twoTables() {
  const columns = { rows: [], proportions: [] };
  const zone = (key, title) =>
    dropZone(title, (_, preview) => ((columns[key] = Object.keys(preview.columns)), offer()), { results: key === "proportions" });
  const zones = { rows: zone("rows", "Rows, each with its bag"), proportions: zone("proportions", "Proportions, a row for each bag") };
  const [keys, labels] = [h(".row"), h(".row")];
  const unit = select([["", "fractions, or with %"], ["percent", "percentages"], ["count", "counts"]]);
  const [rest, skip] = [h("input"), choice("Skip bags that have no rows or no results", { type: "checkbox" })];
  const long = choice("The results have a line for each bag and label", { type: "checkbox", onchange: showForm });
  const pickers = { label_column: select([]), value_column: select([]), total_column: select([]) };
  const [rowsKey, resultsKey, whereColumn, whereValue] = [select([]), select([]), select([]), h("input")];
  const group = (title, boxes) => h("fieldset", {}, h("legend", {}, title), boxes);
  const ticked = (boxes) => [...boxes.querySelectorAll(":checked")].map((box) => box.value);
  const wideFields = group("Columns that are labels", labels);
  const longFields = h(".row", { hidden: true }, field("Column of labels", pickers.label_column), field("Column of values", pickers.value_column));
  const options = h(
    ".stack",
    { hidden: true },
    group("Columns that name the bag", [keys, h(".row", {}, field("Or this one of the rows", rowsKey), field("with this one of the results", resultsKey))]),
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
    const plain = (name) => name.toLowerCase().replace(/[\s_-]/g, "");
    const shared = columns.proportions.filter((name) => columns.rows.some((other) => plain(other) === plain(name)));
    const box = (name, checked) => choice(name, { type: "checkbox", value: name, checked });
    const list = (picker, names) => fill(picker, ["", ...names].map((value) => h("option", { value }, value || "none")));
    fill(keys, shared.map((name) => box(name, true)));
    // A total is no label, and with counts nothing else would show the mistake.
    fill(labels, columns.proportions.filter((name) => !shared.includes(name)).map((name) => box(name, false)));
    list(rowsKey, columns.rows);
    for (const picker of [resultsKey, whereColumn, ...Object.values(pickers)]) list(picker, columns.proportions);
    options.hidden = !columns.rows.length || !columns.proportions.length;
  }

  function layout() {
    const named = (picker) => [...ticked(keys), picker.value].filter(Boolean);
    const { label_column, value_column } = pickers;
    const values = long.control.checked ? { label_column: label_column.value, value_column: value_column.value } : { labels: ticked(labels) };
    if (!named(rowsKey).length || Object.values(values).some((value) => !value.length)) {
      throw new Error("Choose the columns that name the bag, and those of the labels.");
    }
    const where = whereColumn.value && `${whereColumn.value}:${whereValue.value}`;
    return { bag_column: named(rowsKey), proportions_bag_column: named(resultsKey), ...values, total_column: pickers.total_column.value, where };
  }

  async function send(target) {
    const body = new FormData();
    const [rows, proportions] = [zones.rows.request(), zones.proportions.request()];
    for (const [name, file] of Object.entries({ rows, proportions })) {
      const type = file.query.charset ? `${file.type}; charset=${file.query.charset}` : file.type;
      body.append(name, file.body.slice(0, undefined, type));
    }
    const fields = {
      ...rows.query,
      charset: "",
      decimal: rows.query.decimal || proportions.query.decimal,
      proportions_sheet: proportions.query.sheet,
      ...layout(),
      unit: unit.value,
      rest: rest.value.trim(),
      unmatched: skip.control.checked ? "skip" : "",
    };
    for (const [name, values] of Object.entries(fields)) [values].flat().forEach((value) => body.append(name, value));
    return call("POST", `${modelPath(target)}/bags`, { body });
  }

  return { element: h(".stack", {}, h(".columns", {}, zones.rows.element, zones.proportions.element), options), send };
}
