// Numbers, dates and lists in words.

const MAX_LISTED = 8;
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => Math.round(value).toLocaleString("en");
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share, digits = 1) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);
export const span = (ends, digits) => ends.map((end) => percent(end, digits)).join(" to ");
export const moment = (timestamp) => CLOCK.format(new Date(timestamp));
export const period = (first, last) => CLOCK.formatRange(new Date(first), new Date(last));
export const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
export const rowNoun = (rowKind) => ({ mail: "message", image: "image", text: "text" })[rowKind] ?? "row";

export function withInterval(share, interval, digits) {
  return percent(share, digits) + (share != null && interval ? ` (${span(interval, digits)})` : "");
}

/** Returns a probability that is never rounded to a certainty. */
export function probability(value) {
  if (value > 0.999) return ">99.9%";
  return value < 0.001 ? "<0.1%" : percent(value);
}

/** Returns the first few names in quotation marks, and how many more there are. */
export function listed(names) {
  const shown = names.slice(0, MAX_LISTED).map((name) => `“${name}”`);
  if (names.length > MAX_LISTED) shown.push(`${number(names.length - MAX_LISTED)} more`);
  return new Intl.ListFormat("en-GB").format(shown);
}

/** Returns a bag's proportions, each of which is a number or a range. */
export function proportionsInWords(proportions) {
  const isOpen = (share) => share[0] === 0 && share[1] === 1;
  if (Object.values(proportions).every(isOpen)) return `unknown shares of ${listed(Object.keys(proportions))}`;
  return Object.entries(proportions).map(([label, share]) => `${label} ${span([share].flat())}`).join(", ");
}

export const bagsInWords = (bags) => `${count(bags.length, "bag")} with ${count(sum(bags.map((bag) => bag.row_count)), "row")}`;

/** Returns an object's own value for a name that a user chose, which may be `constructor`. */
export const valueFor = (object, name) => (Object.hasOwn(object ?? {}, name) ? object[name] : undefined);

/** Returns whether two names mean one column, as they do to the service. */
export const isSameColumn = (one, other) => plain(one) === plain(other);

const plain = (name) => name.toLowerCase().replace(/[\s_-]/g, "");
