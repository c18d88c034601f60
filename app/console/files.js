// A place to drop a file, which then shows how the service reads it.

import { call } from "./api.js";
import { badge, count, field, fill, h, muted, notice, readingNotes, result, select, table } from "./dom.js";

const TYPES = {
  csv: "text/csv",
  txt: "text/csv",
  tsv: "text/tab-separated-values",
  json: "application/json",
  jsonl: "application/x-ndjson",
  ndjson: "application/x-ndjson",
  parquet: "application/vnd.apache.parquet",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  xls: "application/vnd.ms-excel",
  eml: "message/rfc822",
};
const PREVIEW_BYTES = 5e6;

// `onRead` gets the file and its preview. `request()` gives what sends the file.
export function dropZone(title, onRead = () => {}, previewQuery = {}) {
  const output = result();
  const name = h("strong", {}, title);
  const input = h("input", { type: "file", required: true, "aria-label": title, onchange: read });
  const hint = h("span.muted", {}, "Drop or choose a CSV, Excel, Parquet, JSON or mbox file");
  const zone = h("label.drop", {}, input, name, hint);
  for (const type of ["dragenter", "dragleave", "drop"]) {
    zone.addEventListener(type, () => zone.classList.toggle("over", type === "dragenter"));
  }
  const controls = {
    sheet: h("input", { onchange: read }),
    decimal: select([["", "as the file shows"], ["point"], ["comma"]], { onchange: read }),
    dates: select([["", "as the file shows"], ["dmy", "day first"], ["mdy", "month first"]], { onchange: read }),
    charset: h("input", { onchange: read, placeholder: "as recognised" }),
  };
  const fields = [field("Sheet", controls.sheet), field("Decimal mark", controls.decimal), field("Dates", controls.dates)];
  fields.push(field("Encoding", controls.charset));
  const reading = h("details", { hidden: true }, h("summary", {}, "How to read it"), h(".row", {}, fields));

  function request() {
    const [body] = input.files;
    const ending = body.name.toLowerCase().replace(/\.gz$/, "").split(".").pop();
    const query = Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value]));
    return { body, type: TYPES[ending] ?? "application/mbox", query };
  }

  async function read() {
    name.textContent = input.files[0]?.name ?? title;
    if (!input.files.length) return fill(output);
    const sent = request();
    const file = sent.body;
    hint.textContent = `${title}. Drop or choose another file to replace it.`;
    reading.hidden = false;
    fill(output, muted("Reading…"));
    try {
      const start = await startOf(file, sent.type);
      const preview = await call("POST", "preview", { ...sent, query: { ...sent.query, ...previewQuery }, body: start });
      if (file !== input.files[0]) return;
      fill(output, shown(preview, start === file));
      onRead(file, preview);
    } catch (error) {
      reading.open = ["unknown_sheet", "ambiguous_value"].includes(error.code);
      fill(output, notice(error.message, "bad"));
    }
  }

  return { element: h(".stack", {}, zone, output, reading), request, input };
}

// Of a large text file, whole lines with no quotation left open are enough.
async function startOf(file, type) {
  if (file.size < PREVIEW_BYTES || !/^text|ndjson|mbox/.test(type) || /\.gz$/i.test(file.name)) return file;
  const bytes = new Uint8Array(await file.slice(0, PREVIEW_BYTES).arrayBuffer());
  let [end, quoted] = [0, false];
  bytes.forEach((byte, index) => {
    if (byte === 34 && type.startsWith("text")) quoted = !quoted;
    if (byte === 10 && !quoted) end = index + 1;
  });
  return end && !bytes.includes(0) ? file.slice(0, end) : file;
}

function shown({ row_kind, row_count, columns, rows, problems, notes }, isWhole) {
  const isMail = row_kind === "mail";
  const headings = Object.entries(columns).map(([name, kind]) => (isMail ? "Subject" : [h("", {}, name), badge(kind)]));
  return [
    problems.map((problem) => notice(problem.detail, "warn")),
    readingNotes(notes),
    table(headings, rows),
    muted(`${isWhole ? "" : "Over "}${count(row_count, isMail ? "message" : "row")}.`),
  ];
}
