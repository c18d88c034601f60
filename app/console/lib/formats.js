// Tells what a file holds, by its ending or else by its first bytes.

export const [CSV, JSON_LINES, ZIP] = ["text/csv", "application/x-ndjson", "application/zip"];
export const [MAILBOX, MESSAGE] = ["application/mbox", "message/rfc822"];
const [TSV, JSON_TYPE, PARQUET] = ["text/tab-separated-values", "application/json", "application/vnd.apache.parquet"];
const [XLSX, XLS] = ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "application/vnd.ms-excel"];
const [JPEG, PNG, WEBP, GIF] = ["image/jpeg", "image/png", "image/webp", "image/gif"];

export const FORMATS = [
  [CSV, "CSV"],
  [TSV, "TSV"],
  [XLSX, "Excel"],
  [PARQUET, "Parquet"],
  [JSON_TYPE, "JSON"],
  [JSON_LINES, "JSON Lines"],
  [MAILBOX, "mailbox"],
  [MESSAGE, "one message"],
];

const BY_ENDING = new Map(
  Object.entries({
    ...{ csv: CSV, tsv: TSV, json: JSON_TYPE, jsonl: JSON_LINES, ndjson: JSON_LINES, parquet: PARQUET },
    ...{ xlsx: XLSX, xlsm: XLSX, xls: XLS, xlsb: XLS, ods: "application/vnd.oasis.opendocument.spreadsheet" },
    ...{ mbox: MAILBOX, eml: MESSAGE, jpg: JPEG, jpeg: JPEG, png: PNG, webp: WEBP, gif: GIF, zip: ZIP },
  }),
);
const BY_START = [
  [MAILBOX, /^\s*From .*\r?\n[\w-]+:/],
  [MESSAGE, /^([\w-]+:.*\r?\n([ \t].*\r?\n)*)*?(from|to|subject|received|return-path|message-id|delivered-to):/i],
  [PARQUET, /^PAR1/],
  [JPEG, /^\xff\xd8\xff/],
  [PNG, /^\x89PNG/],
];
const SNIFFED_BYTES = 4096;

/** Returns the file's media type, or "" if neither its ending nor its first bytes tell. */
export async function typeOf(file) {
  const ending = file.name.toLowerCase().replace(/\.gz$/, "").split(".").pop();
  if (BY_ENDING.has(ending)) return BY_ENDING.get(ending);
  const reader = (await unpacked(file)).getReader();
  const { value = [] } = await reader.read();
  reader.cancel();
  const start = String.fromCharCode(...value.slice(0, SNIFFED_BYTES));
  return BY_START.find(([, pattern]) => pattern.test(start))?.[0] ?? (ending === "txt" ? CSV : "");
}

/** Returns a stream of the file's bytes, which are unpacked if it is gzipped. */
export async function unpacked(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  return first === 0x1f && second === 0x8b ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
}

export function rowKindOf(type) {
  if (type === MAILBOX || type === MESSAGE) return "mail";
  return type === ZIP || type.startsWith("image/") ? "image" : "table";
}

/** Returns a file's name without its ending, so that `clinic.2024.csv.gz` gives `clinic.2024`. */
export const stem = (name) => name.replace(/\.gz$/i, "").replace(/(?<=.)\.[a-z]\w{0,6}$/i, "");
