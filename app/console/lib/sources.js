// A source is what a user chose to send: its `name`, `body` and `type`, the `files` that it is
// made of, the options for `reading` it, and the `columns` that a preview found.

import { call } from "./api.js";
import { count } from "./format.js";
import { MAILBOX, MESSAGE, ZIP, rowKindOf, typeOf, unpacked } from "./formats.js";
import { pathOf, zipped } from "./zip.js";

const PREVIEW_BYTES = 5e6;
const ENVELOPE = "From - Thu Jan  1 00:00:00 1970\n";

/** Returns one file as it is, several of mail as a mailbox, and images or a folder as an archive. */
export function sourceOf(files) {
  return joined(files).catch((error) => {
    throw error instanceof DOMException ? new Error("That cannot be read as a file. It may be a folder.") : error;
  });
}

/** Returns the request that sends a source, with these parameters. */
export function requestOf(source, query = {}) {
  const { body, type, files, reading } = chosen(source);
  return { body, type, files, query: { ...reading, ...query } };
}

/** Returns a request whose body is a form of the named sources. Each part states its own encoding. */
export function formOf(sources, fields = []) {
  const body = new FormData();
  for (const [name, source] of Object.entries(sources)) {
    const { type, reading } = chosen(source);
    body.append(name, source.body.slice(0, undefined, reading.charset ? `${type}; charset=${reading.charset}` : type));
  }
  for (const [name, value] of fields) body.append(name, value);
  return { body, files: Object.values(sources).flatMap((source) => source.files) };
}

/** Returns how the service reads the source, or its start. Many images get no preview. */
export async function previewOf(source, query) {
  // The service would decode every image once more, only to count them.
  if (rowKindOf(source.type) === "image" && source.body.size > PREVIEW_BYTES) return null;
  const body = await startOf(source);
  return { ...(await call("POST", "preview", { ...requestOf(source, query), body })), isWhole: body === source.body };
}

function chosen(source) {
  if (!source) throw new Error("A file is missing, or has not been read yet.");
  if (!source.type) throw new Error(`The name “${source.name}” does not say what the file holds. Set \`format\`.`);
  return source;
}

async function joined(files) {
  const folder = files[0].webkitRelativePath?.split("/")[0];
  const source = { files, name: folder || count(files.length, "file"), reading: {} };
  if (!folder && files.length === 1) return { ...source, name: files[0].name, body: files[0], type: await typeOf(files[0]) };
  files.sort((one, other) => (pathOf(one) < pathOf(other) ? -1 : 1));
  const types = folder ? [ZIP] : await Promise.all(files.map(typeOf));
  const kinds = new Set(types.map(rowKindOf));
  if (kinds.has("image") && !kinds.has("mail")) return { ...source, body: await zipped(files), type: ZIP };
  if (kinds.size > 1 || !kinds.has("mail")) throw new Error("Choose one table, or only mail, or only images.");
  const parts = [];
  for (const [at, file] of files.entries()) parts.push(await asMailbox(file, types[at]));
  return { ...source, body: new Blob(parts), type: MAILBOX };
}

async function asMailbox(file, type) {
  const bytes = new Uint8Array(await new Response(await unpacked(file)).arrayBuffer());
  const parts = type === MESSAGE ? [ENVELOPE, ...quoted(bytes)] : [bytes];
  return new Blob([...parts, "\n"]);
}

// In a mailbox, a line that begins with `From ` would start another message.
function quoted(bytes) {
  const text = new TextDecoder("latin1").decode(bytes); // a character for each byte
  const cuts = [0, ...[...text.matchAll(/(?<=\n)>*From /g)].map(({ index }) => index)];
  return cuts.flatMap((cut, at) => [at ? ">" : "", bytes.subarray(cut, cuts[at + 1])]);
}

// Of a large text file, whole lines with no quotation left open are enough.
async function startOf({ body, type, name }) {
  if (body.size < PREVIEW_BYTES || !/^text|ndjson|mbox/.test(type) || /\.gz$/i.test(name)) return body;
  const bytes = new Uint8Array(await body.slice(0, PREVIEW_BYTES).arrayBuffer());
  let [end, isQuoted] = [0, false];
  bytes.forEach((byte, at) => {
    if (byte === 34 && type.startsWith("text")) isQuoted = !isQuoted;
    if (byte === 10 && !isQuoted) end = at + 1;
  });
  return end && !bytes.includes(0) ? body.slice(0, end) : body;
}
