// Asks the active version about one row, or about a file.

import { call, modelPath, send } from "../api.js";
import { colour, range, stacked } from "../charts.js";
import { action, badge, card, choice, count, field, h, link, muted, notice, percent, readingNotes, result, save, table } from "../dom.js";
import { dropZone } from "../files.js";
import { evaluated } from "./evaluate.js";
import { scoredImages } from "./gallery.js";

const PROMPTS = {
  table: "Paste rows under this header, or a JSON object",
  text: "Paste a text",
  mail: "Paste a whole message, with its headers",
};
const MOST_SHOWN = 10;

export async function predictView(model) {
  if (!model.active_version) {
    return card(null, muted("Nothing can answer yet. ", link(`#/${model.name}/bags`, "Fit the bags"), " first."));
  }
  const version = await call("GET", `${modelPath(model.name)}/versions/${model.active_version}`);
  const ofFiles = [card("A file", dropped(version)), card("A labelled file", evaluated(version))];
  if (version.row_kind === "image") return [card("Images", scoredImages(version)), h(".columns", {}, ofFiles)];
  return h(".columns", {}, card("One row", pasted(version)), ofFiles);
}

function pasted({ model, labels, row_kind, columns }) {
  const names = Object.keys(columns).filter((name) => columns[name] !== "ignore");
  const header = names.map((name) => (/[,;|"]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(",");
  const input = h("textarea", { rows: 7, required: true, spellcheck: "false" }, row_kind === "table" && `${header}\n`);
  const output = result();

  function request(text) {
    if (row_kind === "mail") return { body: text, type: "message/rfc822" };
    if (row_kind === "text") return { json: { rows: [text] } };
    const row = text.replace(header, "").trim();
    if (/^[{[]/.test(row)) return { body: `{"rows": [${row}]}`, type: "application/json" };
    // Cells copied from a spreadsheet come with tabs between them.
    const body = row.includes("\t") && text.startsWith(header) ? `${names.join("\t")}${text.slice(header.length)}` : text;
    return { body, type: "text/csv; charset=utf-8" };
  }

  const onsubmit = action(output, async () => {
    const { predictions, notes } = await call("POST", "predict", { ...request(input.value), query: { model, explain: true } });
    return [readingNotes(notes), predictions.slice(0, MOST_SHOWN).map((prediction) => explained(labels, prediction))];
  });
  return h("form.stack", { onsubmit }, field(PROMPTS[row_kind], input), h("button.primary", {}, "Predict"), output);
}

function explained(labels, { label, probabilities, explanation, unfamiliar }) {
  const largest = Math.max(...explanation.map(({ weight }) => Math.abs(weight)));
  const reason = ({ feature, weight }) => {
    const end = 0.5 + weight / largest / 2;
    const bar = range(Math.min(0.5, end), Math.max(0.5, end), colour(labels, weight > 0 ? label : null), 0.5);
    return [feature, bar, `${weight > 0 ? "+" : "−"}${percent(Math.abs(weight))}`];
  };
  return [
    h("p.figure", {}, label),
    unfamiliar && h("", {}, badge("a guess: the model knows nothing in this row", "warn")),
    h("", {}, stacked(labels, probabilities)),
    explanation.length > 0 && table(["Why", `Against and for ${label}`, ""], explanation.map(reason)),
  ];
}

function dropped({ model, labels, row_kind }) {
  const [rows, id, output] = [dropZone("Rows to ask about", { kind: row_kind }), h("input"), result()];
  const lines = choice("Add each row's line in the file", { type: "checkbox" });
  const onsubmit = action(output, async ({ submitter }) => {
    const sent = rows.request();
    const query = { ...sent.query, model };
    if (submitter.name !== "download") return estimated(labels, await call("POST", "proportions", { ...sent, query }));
    Object.assign(query, { id_column: row_kind === "image" ? "name" : id.value, lines: lines.control.checked });
    const reply = await send("POST", "predict", { ...sent, query, accept: "text/csv" });
    save(new Blob(["\ufeff", await reply.blob()]), "predictions.csv"); // the mark makes Excel read UTF-8
    return [notice("Saved as predictions.csv.", "good"), readingNotes(JSON.parse(reply.headers.get("Meanmap-Notes") ?? "[]"))];
  });
  return h(
    "form.stack",
    { onsubmit },
    rows.element,
    row_kind === "table" && h(".row", {}, field("A column to repeat beside each prediction, if any", id), lines),
    h(".row", {}, h("button.primary", {}, "Estimate proportions"), h("button", { name: "download" }, "Download predictions")),
    output,
  );
}

function estimated(labels, { row_count, proportions, intervals, confidence, warnings, notes }) {
  const row = (label) => {
    const [low, high] = intervals[label];
    const bar = range(low, high, colour(labels, label), proportions[label]);
    return [label, h("strong", {}, percent(proportions[label])), [bar, muted(`${percent(low)} to ${percent(high)}`)]];
  };
  return [
    readingNotes(notes),
    warnings.map(({ message }) => notice(message, "warn")),
    table(["Label", `Of ${count(row_count, "row")}`, `${percent(confidence, 0)} interval`], labels.map(row)),
  ];
}
