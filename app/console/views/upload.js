// Adds one bag from a file, or many from two tables.

import { bagPath, call, modelPath } from "../api.js";
import { action, choice, field, fill, h, muted, result, select } from "../dom.js";
import { dropZone } from "../files.js";
import { go } from "../navigation.js";
import { proportionsFields } from "./proportions.js";

// `model` is null for a new one.
export function uploadForm(model) {
  const [output, place] = [result(), h(".stack")];
  const name = h("input", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}",
    title: "Letters, digits, dots, dashes and underscores",
  });
  let part;
  const use = (make) => fill(place, (part = make(model)).element);
  const mode = (text, make, checked) => choice(text, { type: "radio", name: "mode", checked, onchange: () => use(make) });
  const onsubmit = action(output, async () => {
    const target = model?.name ?? name.value;
    await part.send(target);
    go(`#/${target}/bags`);
  });
  use(oneBag);
  return h(
    "form.stack",
    { onsubmit },
    !model && h(".row", {}, field("Model name", name)),
    h(".row", {}, mode("One bag from a file", oneBag, true), mode("Many bags from two tables", twoTables, false)),
    place,
    output,
    h("button.primary", {}, "Upload"),
  );
}

function oneBag(model) {
  const name = h("input", { required: true, maxlength: 200 });
  const rows = dropZone("The bag's rows", (file) => (name.value ||= file.name.split(".")[0]));
  const proportions = proportionsFields(model?.labels ?? []);

  async function send(target) {
    const [path, sent] = [bagPath(target, name.value.trim()), rows.request()];
    const exists = await call("GET", path).catch(() => false);
    if (exists && !confirm(`Replace the ${exists.row_count} rows of bag “${exists.name}”?`)) {
      throw new Error("Nothing was uploaded. Give the bag another name.");
    }
    await call("PUT", path, { ...sent, query: { ...sent.query, ...proportions.query() } });
  }

  const details = h(".stack", {}, h(".row", {}, field("Bag name", name)), proportions.element);
  return { element: h(".columns", {}, rows.element, details), send };
}

function twoTables() {
  const columns = { rows: [], proportions: [] };
  const zone = (key, title) => dropZone(title, (_, preview) => ((columns[key] = Object.keys(preview.columns)), offer()));
  const zones = { rows: zone("rows", "Rows, each with its bag"), proportions: zone("proportions", "Proportions, a row for each bag") };
  const [keys, labels] = [h(".row"), h(".row")];
  const unit = select([["", "fractions, or with %"], ["percent", "percentages"], ["count", "counts"]]);
  const [rest, skip] = [h("input"), choice("Skip bags that only one table has", { type: "checkbox" })];
  const group = (title, boxes) => h("fieldset", {}, h("legend", {}, title), boxes);
  const ticked = (boxes) => [...boxes.querySelectorAll(":checked")].map((box) => box.value);
  const options = h(
    ".stack",
    { hidden: true },
    group("Columns that name the bag", keys),
    group("Columns that are labels", labels),
    h(".row", {}, field("The values are", unit), field("A label for the rest, if any", rest), skip),
  );

  function offer() {
    const plain = (name) => name.toLowerCase().replace(/[\s_-]/g, "");
    const shared = columns.proportions.filter((name) => columns.rows.some((other) => plain(other) === plain(name)));
    const box = (name, checked) => choice(name, { type: "checkbox", value: name, checked });
    fill(keys, shared.map((name) => box(name, true)), !shared.length && muted("The tables share no column."));
    // A total is no label, and with counts nothing else would show the mistake.
    fill(labels, columns.proportions.filter((name) => !shared.includes(name)).map((name) => box(name, false)));
    options.hidden = !columns.rows.length || !columns.proportions.length;
  }

  async function send(target) {
    if (!ticked(keys).length || !ticked(labels).length) {
      throw new Error("Tick the columns that name the bag, and those that are labels.");
    }
    const body = new FormData();
    const [rows, proportions] = [zones.rows.request(), zones.proportions.request()];
    body.append("rows", rows.body.slice(0, undefined, rows.type));
    body.append("proportions", proportions.body.slice(0, undefined, proportions.type));
    const fields = {
      ...rows.query,
      decimal: rows.query.decimal || proportions.query.decimal,
      proportions_sheet: proportions.query.sheet,
      bag_column: ticked(keys),
      labels: ticked(labels),
      unit: unit.value,
      rest: rest.value.trim(),
      unmatched: skip.querySelector(":checked") ? "skip" : "",
    };
    for (const [name, values] of Object.entries(fields)) [values].flat().forEach((value) => body.append(name, value));
    const { skipped } = await call("POST", `${modelPath(target)}/bags`, { body });
    if (skipped.length) alert(`Skipped ${skipped.length} bags: ${skipped.slice(0, 20).join(", ")}`);
  }

  return { element: h(".stack", {}, h(".columns", {}, zones.rows.element, zones.proportions.element), options), send };
}
