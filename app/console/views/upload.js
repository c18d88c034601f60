// Adds one bag from a file, or many from two tables.

import { bagPath, call } from "../api.js";
import { action, choice, count, field, fill, h, result } from "../dom.js";
import { dropZone } from "../files.js";
import { go } from "../navigation.js";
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
    return call("PUT", path, { ...sent, query: { ...sent.query, ...proportions.query() } });
  }

  const details = h(".stack", {}, h(".row", {}, field("Bag name", name)), proportions.element);
  return { element: h(".columns", {}, rows.element, details), send };
}
