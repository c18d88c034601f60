// A place to drop a file or some images, which then shows how the service reads them.

import { call } from "./api.js";
import { badge, count, field, fill, h, muted, notice, readingNotes, result, select, table } from "./dom.js";
import { pathOf, zipped } from "./zip.js";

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
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  png: "image/png",
  webp: "image/webp",
  gif: "image/gif",
  zip: "application/zip",
};
const [TABLES, IMAGES] = ["a CSV, Excel, Parquet, JSON or mbox file", "images or a zip of them"];
const PREVIEW_BYTES = 5e6;

// `onRead` gets the file and its preview. `request()` gives what sends the file.
// The `kind` of rows is null if any will do. Many images or a folder become one archive.
export function dropZone(title, { onRead = () => {}, previewQuery = {}, kind = "table" } = {}) {
  const takesImages = kind === null || kind === "image";
  let [chosen, latest] = [null, 0];
  const output = result();
  const name = h("strong", {}, title);
  const input = h("input", { type: "file", required: true, multiple: takesImages, "aria-label": title, onchange: choose });
  const folder = h("input", { type: "file", webkitdirectory: true, hidden: true, onchange: choose });
  const browse = h("button.quiet", { type: "button", onclick: () => folder.click() }, "Choose a folder of images");
  const hint = h("span.muted", {}, `Drop or choose ${[kind !== "image" && TABLES, takesImages && IMAGES].filter(Boolean).join(", or ")}`);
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
    const body = chosen;
    if (!body) throw new Error("The files are not read yet.");
    const ending = body.name.toLowerCase().replace(/\.gz$/, "").split(".").pop();
    const query = Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value]));
    return { body, type: TYPES[ending] ?? "application/mbox", query };
  }

  async function choose({ target }) {
    const [files, turn] = [[...target.files], ++latest];
    [chosen, input.required] = [null, !files.length];
    (target === input ? folder : input).value = "";
    name.textContent = title;
    if (!files.length) return fill(output);
    fill(output, muted("Reading…"));
    try {
      const file = target === input && files.length === 1 ? files[0] : await archive(files);
      if (turn !== latest) return;
      [chosen, name.textContent] = [file, file === files[0] ? file.name : count(files.length, "file")];
      read();
    } catch (error) {
      fill(output, notice(error.message, "bad"));
    }
  }

  async function read() {
    const sent = request();
    const file = sent.body;
    hint.textContent = `${title}. Drop or choose another file to replace it.`;
    reading.hidden = /^image|zip$/.test(sent.type);
    // The service would decode every image once more, only to show their names.
    if (takesImages && reading.hidden && file.size > PREVIEW_BYTES) {
      onRead(file);
      return fill(output);
    }
    fill(output, muted("Reading…"));
    try {
      const start = await startOf(file, sent.type);
      const preview = await call("POST", "preview", { ...sent, query: { ...sent.query, ...previewQuery }, body: start });
      if (file !== chosen) return;
      fill(output, shown(preview, start === file));
      onRead(file, preview);
    } catch (error) {
      reading.open = ["unknown_sheet", "ambiguous_value"].includes(error.code);
      fill(output, notice(error.message, "bad"));
    }
  }

  return { element: h(".stack", {}, zone, takesImages && [browse, folder], output, reading), request, input };
}

async function archive(files) {
  files.sort((one, other) => (pathOf(one) < pathOf(other) ? -1 : 1));
  const folder = files[0].webkitRelativePath.split("/")[0];
  return new File([await zipped(files)], `${folder || "images"}.zip`);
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
  const noun = { mail: "message", image: "image" }[row_kind] ?? "row";
  return [
    problems.map((problem) => notice(problem.detail, "warn")),
    readingNotes(notes),
    row_kind !== "image" && table(headings, rows),
    muted(`${isWhole ? "" : "Over "}${count(row_count, noun)}.`),
  ];
}
