// Fields for the share of each label. A share is a `label` and a `low` and `high` end, in percent.

import { sum } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Group, Input, List, PercentInput } from "../ui/fields.js";
import { unseen } from "../ui/layout.js";

const BLANK = { label: "", low: "", high: "" };

/** Returns a share without a figure for each label, and at least two. */
export const blankShares = (labels) => [...labels, "", ""].slice(0, Math.max(labels.length, 2)).map((label) => ({ ...BLANK, label }));

/** Returns a bag's shares. The largest is left blank if it is just the rest, so that it follows an edit. */
export function sharesOf(proportions) {
  const bounds = Object.entries(proportions).map(([label, share]) => ({ label, low: share[0] ?? share, high: share[1] ?? share }));
  const isRest = (one) => {
    const others = bounds.filter((other) => other !== one);
    const [least, most] = [Math.max(0, 1 - sum(others.map(({ high }) => high))), 1 - sum(others.map(({ low }) => low))];
    return others.length > 0 && Math.abs(one.low - least) + Math.abs(one.high - most) < 1e-9;
  };
  const rest = bounds.toSorted((one, other) => one.high - other.high).findLast(isRest);
  const text = (share) => String(+(100 * share).toPrecision(12));
  return bounds.map(({ label, low, high }) => (label === rest?.label ? { ...BLANK, label } : { label, low: text(low), high: high > low ? text(high) : "" }));
}

/** Returns the shares as the API's parameters, or throws what is wrong with them. */
export function sharesQuery(shares) {
  const named = labelled(shares);
  const [stated, open] = [named.filter(({ low, high }) => low || high), named.filter(({ low, high }) => !low && !high)];
  if (!named.length) throw new Error("Name a label, and give its percentage.");
  if (open.length > 1) throw new Error("Only one label can take the rest. Give the others a percentage, or remove them.");
  if (!stated.length) return { proportion: [`${open[0].label}:1`] };
  const reversed = stated.find(({ low, high }) => high && +high < +low);
  if (reversed) throw new Error(`The range of “${reversed.label}” ends below its start.`);
  const [least, most] = [sum(stated.map(({ low }) => +low)), sum(stated.map(({ low, high }) => +(high || low)))];
  const ranges = stated.filter(({ low, high }) => +high > +low).length;
  const total = +least.toPrecision(6);
  if (ranges && least >= 100) throw new Error(`The ranges start at ${total}% in all, which must be under 100%.`);
  if (ranges && !open.length && (ranges < 2 || most <= 100)) throw new Error("A range needs a label for the rest. Leave one label's percentage blank.");
  if (least > 101) throw new Error(`The percentages add up to ${total}%, which is over 100%.`);
  if (!ranges && !open.length && least < 99) throw new Error(`The percentages add up to ${total}%, not 100%. Add a label with a blank percentage to take the rest.`);
  return { proportion: stated.map(({ label, low, high }) => `${label}:${+low}${high && `..${+high}`}%`), rest: open[0]?.label };
}

/** Returns the API's parameters for labels whose shares may be anything. */
export function unknownSharesQuery(shares) {
  const named = labelled(shares.map(({ label }) => ({ ...BLANK, label })));
  if (named.length < 2) throw new Error("Name the labels that the bag may hold: two or more.");
  return { proportion: named.map(({ label }) => `${label}:0..1`) };
}

/** `figures` is "ranges", "exact" or "none". */
export function SharesFields({ value, onChange, labels, figures = "ranges" }) {
  const item = (share, change, number) => {
    const field = (name, title) => ({ label: [title, unseen(` ${number}`)], value: share[name], onChange: (text) => change({ ...share, [name]: text }) });
    return html`
      <${Input} ...${field("label", "Label")} maxlength="200" suggestions=${labels} />
      ${figures !== "none" && html`<${PercentInput} ...${field("low", "Percent")} />`}
      ${figures === "ranges" && html`<${PercentInput} ...${field("high", "Up to")} />`}
    `;
  };
  const hint = {
    ranges: "One label may stay blank, and takes the rest. Fill in “Up to” where you know only a range.",
    exact: "One label may stay blank, and takes the rest.",
    none: "The fit estimates their shares.",
  };
  return html`<${Group} label="Labels" hint=${hint[figures]}><${List} value=${value} onChange=${onChange} item=${item} blank=${BLANK} noun="label" /><//>`;
}

function labelled(shares) {
  const filled = shares.map((share) => ({ ...share, label: share.label.trim() })).filter(({ label, low, high }) => label || low || high);
  if (filled.some(({ label }) => !label)) throw new Error("A percentage has no label.");
  const repeated = filled.find(({ label }, at) => filled.findIndex((other) => other.label === label) < at);
  if (repeated) throw new Error(`The label “${repeated.label}” comes twice.`);
  return filled;
}
