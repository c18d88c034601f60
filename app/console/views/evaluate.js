// Measures the active version on a file whose labels are known.

import { call } from "../api.js";
import { action, count, field, h, muted, readingNotes, result, select, table } from "../dom.js";
import { dropZone } from "../files.js";
import { accuracyFigure, ratesTable } from "./report.js";

export function evaluated({ model, labels, row_kind }) {
  const [rows, column, output] = [dropZone("Rows to measure on", { kind: row_kind }), h("input"), result()];
  const label = select([["", "–"], ...labels.map((name) => [name])]);
  const onsubmit = action(output, async () => {
    if (!column.value === !label.value) throw new Error("Name either the column of true labels, or the label of every row.");
    const sent = rows.request();
    const query = { ...sent.query, model, label_column: column.value, label: label.value };
    return shown(await call("POST", "evaluate", { ...sent, query }));
  });
  return h(
    "form.stack",
    { onsubmit },
    rows.element,
    h(".row", {}, !["mail", "image"].includes(row_kind) && field("Column of true labels", column), field("Every row is", label)),
    h("button.primary", {}, "Evaluate"),
    output,
  );
}

function shown({ version, row_count, accuracy, confusion, labels: rates, notes }) {
  const labels = Object.keys(confusion);
  const counts = labels.map((label) => [label, ...labels.map((other) => confusion[label][other].toLocaleString("en"))]);
  return [
    readingNotes(notes),
    muted(`Accuracy of version ${version} on ${count(row_count, "row")}:`),
    accuracyFigure(labels, accuracy),
    ratesTable(labels, rates),
    table(["True label", ...labels.map((label) => `Taken for ${label}`)], counts),
  ];
}
