// Adds one bag from a file, many from two tables, or an aggregate.

import { all, bagPath, call, modelPath } from "../api.js";
import { action, choice, count, field, fill, h, result } from "../dom.js";
import { dropZone } from "../files.js";
import { go } from "../navigation.js";
import { oneAggregate } from "./aggregates.js";
import { proportionsFields } from "./proportions.js";
import { twoTables } from "./two-tables.js";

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
    const { notes, skipped = [] } = await part.send(target);
    const messages = notes.map(({ message }) => message);
    if (skipped.length) messages.push(`Skipped ${count(skipped.length, "bag")}: ${skipped.slice(0, 20).join(", ")}`);
    if (messages.length) alert(messages.join("\n"));
    go(`#/${target}/bags`);
  });
  use(oneBag);
  return h(
    "form.stack",
    { onsubmit },
    !model && h(".row", {}, field("Model name", name)),
    h(
      ".row",
      {},
      mode("One bag from a file", oneBag, true),
      mode("Many bags from two tables", twoTables, false),
      model?.row_kind === "table" && mode("An aggregate of the rows above", oneAggregate, false),
    ),
    place,
    output,
    h("button.primary", {}, "Upload"),
  );
}

function oneBag(model) {
  const name = h("input", { required: true, maxlength: 200 });
  const onRead = (file) => (name.value ||= file.name.split(".")[0]);
  const rows = dropZone("The bag's rows", { onRead, kind: model?.row_kind === "image" ? "image" : null });
  const proportions = proportionsFields(model?.labels ?? []);
  const labelColumn = h("input");

  async function replaced(target, bag) {
    if (!labelColumn.value) return call("GET", bagPath(target, bag)).then((found) => [found]);
    const isPart = ({ name, proportions }) => name.startsWith(`${bag}/`) && proportions?.[name.slice(bag.length + 1)] === 1;
    return (await all(`${modelPath(target)}/bags`)).filter(isPart);
  }

  async function send(target) {
    const [path, sent] = [bagPath(target, name.value.trim()), rows.request()];
    const role = proportions.role.value === "train" ? null : proportions.role.value; // so that the service notes a change to it
    const query = { ...sent.query, ...proportions.query(), role, label_column: labelColumn.value };
    const old = await replaced(target, name.value.trim()).catch(() => []);
    if (old.length && !confirm(`Replace ${old.map((bag) => `the ${bag.row_count} rows of bag “${bag.name}”`).join(" and ")}?`)) {
      throw new Error("Nothing was uploaded. Give the bag another name.");
    }
    return call("PUT", path, { ...sent, query });
  }

  const split = h(".row", {}, field("In place of proportions, a column with each row's label", labelColumn));
  const details = h(".stack", {}, h(".row", {}, field("Bag name", name)), proportions.element, model?.row_kind !== "image" && split);
  return { element: h(".columns", {}, rows.element, details), send };
}
