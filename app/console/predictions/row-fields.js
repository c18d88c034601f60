// A field for each column of a version, which starts with a typical value.

import { count } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Input, Select } from "../ui/fields.js";

const MAX_CHOICES = 50; // more categories are typed, with suggestions
const HINTS = { number: "", date: "A date, such as 2024-12-31", text: "", vector: "A list of numbers, such as [0.1, 0.2]" };

export const isFeature = ({ kind }) => kind === "category" || Object.hasOwn(HINTS, kind);

/** Returns the row as JSON takes it. `cells` has a text for each of the columns. */
export function rowOf(columns, cells) {
  return Object.fromEntries(columns.map((column, at) => [column.name, valueOf(column, cells[at])]));
}

export function RowFields({ columns, cells, onChange }) {
  const field = (column, at) => {
    const { name, kind, categories } = column;
    const shared = { key: name, label: name, value: cells[at], onChange: (text) => onChange(cells.with(at, text)) };
    if (kind !== "category") return html`<${Input} ...${shared} rows=${["text", "vector"].includes(kind) ? 3 : undefined} hint=${HINTS[kind]} />`;
    if (categories.length && categories.length <= MAX_CHOICES) return html`<${Select} ...${shared} none="(missing)" options=${categories} />`;
    const hint = categories.length ? `One of ${count(column.category_count, "known value")}` : "The version knows no value of this column.";
    return html`<${Input} ...${shared} suggestions=${categories} hint=${hint} warning=${doubtAbout(column, cells[at])} />`;
  };
  return html`<div class="fields">${columns.map(field)}</div>`;
}

function valueOf({ name, kind }, text) {
  if (!text.trim()) return null;
  if (kind !== "vector") return text;
  const numbers = text.replace(/^\s*\[|\]\s*$/g, "").split(",").map((part) => (part.trim() ? Number(part) : NaN));
  if (!numbers.every(Number.isFinite)) throw new Error(`“${name}” takes numbers with commas between them.`);
  return numbers;
}

// The service takes a value that it does not know for unseen, and says nothing.
function doubtAbout({ categories, category_count }, text) {
  const spelled = text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();
  if (!spelled || categories.includes(spelled)) return null;
  return categories.length < category_count
    ? `This is not among ${count(categories.length, "common value")}. Check its spelling.`
    : "The version knows no value that is spelled so. Check it, or it may count for nothing.";
}
