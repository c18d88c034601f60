// A model's aggregates, and the fields that add one.

import { aggregatePath, all, call, modelPath, send } from "../api.js";
import { action, card, choice, field, fill, h, result, select, table } from "../dom.js";
import { dropZone } from "../files.js";
import { refresh } from "../navigation.js";

const UNITS = [["", "counts, unless evidently shares"], ["count", "counts"], ["percent", "percentages"], ["fraction", "fractions"]];

export async function aggregatesCard(model) {
  const [aggregates, output] = [await all(`${modelPath(model.name)}/aggregates`), result()];
  const row = ({ name, by, labels, cell_count, noise, bag }) => {
    const onclick = action(output, async () => {
      if (confirm(`Erase aggregate “${name}”?`)) await send("DELETE", aggregatePath(model.name, name)).then(refresh);
    });
    const erase = h("button.quiet", { onclick, "aria-label": `Erase aggregate ${name}` }, "Erase");
    return [name, by.join(", "), labels.join(", "), cell_count.toLocaleString("en"), noise || "none", bag ?? "all bags", erase];
  };
  const headings = ["Aggregate", "By", "Labels", "Cells", "Noise", "Counts the rows of", ""];
  return aggregates.length > 0 && card("Aggregates", table(headings, aggregates.map(row)), output);
}

export function oneAggregate(model) {
  const name = h("input", { required: true, maxlength: 200 });
  const file = dropZone("The aggregate's table", { onRead: offer, previewQuery: { results: true } });
  const [keys, labels] = [h(".row"), h(".row")];
  const pickers = { label_column: select([]), value_column: select([]), total_column: select([]) };
  const inputs = { unit: select(UNITS), rest: h("input"), noise: h("input", { type: "number", min: 0, step: "any", placeholder: "0" }), bag: h("input") };
  const [whereColumn, whereValue] = [select([]), h("input")];
  const group = (title, boxes) => h("fieldset", {}, h("legend", {}, title), boxes);
  const options = h(
    ".stack",
    { hidden: true },
    h(".row", {}, field("Aggregate name", name)),
    group("Key columns, which the rows have too", keys),
    group("Columns that are labels", labels),
    h(".row", {}, field("Or, with a line for each label, their column", pickers.label_column), field("and that of the values", pickers.value_column)),
    h(".row", {}, field("The values are", inputs.unit), field("Out of a total in", pickers.total_column), field("A label for the rest, if any", inputs.rest)),
    h(".row", {}, field("Noise, as a standard deviation", inputs.noise), field("Only the rows of the bag", inputs.bag)),
    h(".row", {}, field("Keep only the lines where", whereColumn), field("has the value", whereValue)),
  );
  let suggested = "";

  function offer(chosen, preview) {
    const columns = Object.keys(preview.columns);
    const plain = (text) => text.toLowerCase().replace(/[\s_-]/g, "");
    const isKey = (column) => model.columns.some((other) => plain(other) === plain(column));
    const box = (column, checked) => choice(column, { type: "checkbox", value: column, checked });
    fill(keys, columns.filter(isKey).map((column) => box(column, true)));
    // A total is no label, and with counts nothing else would show the mistake.
    fill(labels, columns.filter((column) => !isKey(column)).map((column) => box(column, false)));
    for (const picker of [whereColumn, ...Object.values(pickers)]) {
      fill(picker, ["", ...columns].map((value) => h("option", { value }, value || "none")));
    }
    if (name.value === suggested) name.value = suggested = chosen.name.replace(/\.\w+(\.gz)?$/i, "");
    options.hidden = false;
  }

  async function upload(target) {
    const ticked = (boxes) => [...boxes.querySelectorAll(":checked")].map((box) => box.value);
    if (!ticked(keys).length) throw new Error(`A key must be one of the rows' columns: ${model.columns.join(", ")}.`);
    const [path, sent] = [aggregatePath(target, name.value.trim()), file.request()];
    const values = Object.entries({ ...pickers, ...inputs }).map(([key, { value }]) => [key, value.trim()]);
    const where = whereColumn.value && `${whereColumn.value}:${whereValue.value}`;
    const query = { ...sent.query, ...Object.fromEntries(values), by: ticked(keys), labels: ticked(labels), where };
    const old = await call("GET", path).catch((error) => (error.code === "aggregate_not_found" ? null : Promise.reject(error)));
    if (old && !confirm(`Replace aggregate “${old.name}”?`)) throw new Error("Nothing was uploaded. Give the aggregate another name.");
    return call("PUT", path, { ...sent, query });
  }

  return { element: h(".columns", {}, file.element, options), send: upload };
}
