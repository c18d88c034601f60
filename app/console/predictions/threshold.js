// A threshold decides between two labels, in place of taking the likelier one.

import { html } from "../lib/html.js";
import { caught, mistaken } from "../reports/thresholds.js";
import { PercentInput, Select } from "../ui/fields.js";
import { Hint } from "../ui/layout.js";

/** Returns the `label` to flag and the probability `from` which it is, or null for the likeliest. */
export function thresholdOf({ flag, from }) {
  return flag && from !== "" && from >= 0 && from <= 100 ? { label: flag, from: +(from / 100).toPrecision(12) } : null;
}

export function decidedLabel({ label, probabilities }, threshold) {
  if (!threshold || !probabilities) return label;
  const isFlagged = probabilities[threshold.label] >= threshold.from;
  return isFlagged ? threshold.label : Object.keys(probabilities).find((other) => other !== threshold.label);
}

export function ThresholdFields({ labels, values, field }) {
  const warning = !thresholdOf(values) && "Give 0 to 100. Until then, the likelier label answers.";
  return html`
    <${Select} ...${field("flag")} label="Answer with" none="the likelier label" options=${labels.map((label) => [label, `${label}, from a threshold`])} />
    ${values.flag && html`<${PercentInput} ...${field("from")} label="Threshold, in percent" warning=${warning} />`}
  `;
}

export function ThresholdHint({ version, threshold }) {
  const rates = version.report.thresholds?.[threshold.label].find((row) => Math.abs(row.threshold - threshold.from) < 1e-9);
  return html`
    <${Hint}>
      ${rates && `By the report's estimate, this catches ${caught(rates)} and flags ${mistaken(rates)} of the others. `}
      The threshold holds on this page and in its downloads. The API answers with the likelier label, and the probabilities.
    <//>
  `;
}
