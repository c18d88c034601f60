// Files that the console hands to its user.

const FORMULA = /^([\t\r]|\s*[=+\-@])/;
const NUMBER = /^[+-]?\d+(\.\d+)?$/;

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves pieces of CSV, after the mark by which Excel knows UTF-8. */
export const saveCsv = (pieces, name) => save(new Blob([new Blob(["\ufeff"]), new Blob(pieces)]), name);

export const csvLine = (cells) => `${cells.map(csvCell).join(",")}\r\n`;

// A spreadsheet must not run a user's text as a formula.
function csvCell(cell) {
  if (typeof cell !== "string") return cell ?? "";
  const text = FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
