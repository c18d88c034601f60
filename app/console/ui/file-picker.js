// Takes files of rows, and shows how the service reads them.

import { count, rowNoun } from "../lib/format.js";
import { FORMATS, rowKindOf } from "../lib/formats.js";
import { html, useRef, useState } from "../lib/html.js";
import { previewOf, sourceOf } from "../lib/sources.js";
import { TITLES } from "../lib/wording.js";
import { DropZone } from "./drop-zone.js";
import { Input, Select } from "./fields.js";
import { Badge, Details, Hint } from "./layout.js";
import { Notice, Notices, failure, warnings } from "./notice.js";
import { Table } from "./table.js";

const WANTED = {
  table: "a CSV, Excel, Parquet or JSON file",
  mail: "an mbox file, or messages",
  image: "images, or a zip of them",
  any: "a table, a mailbox or images",
};

/** Its value is a source of this `rowKind`, or null. A table of `results` keeps its totals, and has no features. */
export function FilePicker({ label, hint, rowKind = "any", results = false, required = true, value, onChange }) {
  const kind = rowKind === "text" ? "table" : rowKind;
  const [{ preview, error, isReading }, setState] = useState({});
  const latest = useRef(0);

  async function read(pending) {
    const turn = ++latest.current;
    const ifLatest = (update, argument) => turn === latest.current && update(argument);
    setState({ isReading: true });
    // The last columns stay meanwhile, so that a mended file keeps the choices that were made of them.
    let source = { columns: value?.columns ?? [] };
    try {
      source = { ...source, ...ofKind(kind, await pending) };
      ifLatest(onChange, source);
      const preview = await previewOf(source, { results });
      ifLatest(onChange, { ...source, columns: preview?.row_kind === "table" ? preview.column_names : [] });
      ifLatest(setState, { preview });
    } catch (error) {
      if (!source.body) ifLatest(onChange, null);
      ifLatest(setState, { error });
    }
  }

  return html`
    <div class="stack tight">
      <${DropZone} label=${label} hint=${hint} wanted=${WANTED[kind]} chosen=${value?.name} required=${required}
        multiple=${kind !== "table"} takesFolder=${kind === "image" || kind === "any"} onChoose=${(files) => read(sourceOf(files))} />
      <div class="stack tight live" aria-live="polite">
        ${isReading && html`<${Hint}>Reading…<//>`}
        ${error && html`<${Notice} ...${failure(error)} />`}
        ${preview && html`<${Summary} ...${preview} problems=${results ? [] : preview.problems} />`}
      </div>
      ${preview && preview.row_kind !== "image" && html`<${FirstRows} label=${label} ...${preview} />`}
      ${value && rowKindOf(value.type) !== "image" && html`<${ReadingOptions} source=${value} error=${error} onChange=${read} />`}
    </div>
  `;
}

function ofKind(kind, source) {
  if (!source.type || kind === "any" || rowKindOf(source.type) === kind) return source;
  throw new Error(`“${source.name}” is not what is needed here: ${WANTED[kind]}.`);
}

function Summary({ row_kind, row_count, problems, notes, isWhole }) {
  return html`
    <${Notices} items=${warnings([...problems, ...notes])} />
    <${Hint}>${isWhole ? "" : "Over "}${count(row_count, rowNoun(row_kind))}.<//>
  `;
}

function FirstRows({ label, row_kind, columns, column_names, rows }) {
  const heading = (name) => (row_kind === "mail" ? "Subject" : html`${name} <${Badge}>${columns[name]}<//>`);
  return html`<div class="preview"><${Table} label="${label}: the first rows" headings=${column_names.map(heading)} items=${rows} /></div>`;
}

function ReadingOptions({ source, error, onChange }) {
  const [typed, setTyped] = useState({});
  const set = (name, value) => onChange({ ...source, reading: { ...source.reading, [name]: value } });
  const chosen = (name) => ({ name, label: TITLES[name], value: source.reading[name] ?? "", onChange: (value) => set(name, value) });
  // The file is sent again for each change, so a typed value waits until it is complete.
  const text = (name) => ({
    ...chosen(name),
    value: typed[name] ?? chosen(name).value,
    onChange: (value) => setTyped({ [name]: value }),
    onBlur: () => (name in typed && set(name, typed[name]), setTyped({})),
    onKeyDown: (event) => event.key === "Enter" && (event.preventDefault(), set(name, event.target.value), setTyped({})),
  });
  const wasNeeded = useRef(false); // it stays open while the user mends the error
  wasNeeded.current ||= Boolean(error);
  return html`
    <${Details} title="How to read it" open=${wasNeeded.current}>
      <div class="fields">
        <${Select} name="format" label=${TITLES.format} none="Choose…" options=${FORMATS} value=${source.type} onChange=${(type) => onChange({ ...source, type })} />
        ${rowKindOf(source.type) === "table" && html`
          <${Select} ...${chosen("decimal")} none="as the file shows" options=${["point", "comma"]} />
          <${Select} ...${chosen("dates")} none="as the file shows" options=${[["dmy", "day first"], ["mdy", "month first"]]} />
          <${Input} ...${text(source.type.includes("sheet") ? "sheet" : "charset")} />
        `}
      </div>
    <//>
  `;
}
