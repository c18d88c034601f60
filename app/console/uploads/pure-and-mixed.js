// The simplest model: a bag that is all of one label, and a bag of everything.

import { bagPath, call } from "../lib/api.js";
import { count, rowNoun } from "../lib/format.js";
import { html } from "../lib/html.js";
import { requestOf } from "../lib/sources.js";
import { Input, PercentInput, Radios, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { sharesQuery } from "./shares.js";
import { UploadForm } from "./upload-form.js";

const KNOWLEDGE = [["unknown", "I don't know: estimate it"], ["range", "I know a range"], ["exact", "I have counted"]];

/** `pure` and `mixed` each have the name of a `bag`, and a `label` and `hint` for its files. */
export function PureAndMixed({ rowKind, labels: [first, second], pure, mixed }) {
  const [values, field] = useFields({ pure: null, mixed: null, sought: first, other: second, known: "unknown", low: "", high: "" });
  const { sought, other, known } = values;

  async function upload(model) {
    const [low, high] = { unknown: ["0", "100"], range: [values.low, values.high], exact: [values.low, ""] }[known];
    const requests = [
      [pure.bag, requestOf(values.pure, { proportion: `${sought.trim()}:1` })],
      [mixed.bag, requestOf(values.mixed, sharesQuery([{ label: sought, low, high }, { label: other, low: "", high: "" }]))],
    ];
    const bags = [];
    for (const [bag, request] of requests) bags.push(await call("PUT", bagPath(model, bag), request));
    const sizes = bags.map((bag) => `${count(bag.row_count, rowNoun(rowKind))} as the bag “${bag.name}”`);
    return { summary: `Uploaded ${sizes.join(", and ")}.`, notes: bags.flatMap((bag) => bag.notes) };
  }

  return html`
    <${UploadForm} upload=${upload} fit=${{ target: mixed.bag }} inputs=${[values.pure?.body, values.mixed?.body]}>
      <div class="columns">
        <${FilePicker} ...${field("pure")} label=${pure.label} hint=${pure.hint} rowKind=${rowKind} />
        <${FilePicker} ...${field("mixed")} label=${mixed.label} hint=${mixed.hint} rowKind=${rowKind} />
      </div>
      ${rowKind === "image" && html`
        <div class="fields">
          <${Input} ...${field("sought")} label="Label of the flagged ones" required maxlength="200" />
          <${Input} ...${field("other")} label="Label of the others" required maxlength="200" />
        </div>
      `}
      <${Radios} ...${field("known")} label="How much of ${mixed.label.toLowerCase()} is ${sought}?" options=${KNOWLEDGE}
        hint="A share that is guessed wrongly costs more than one that is left open." />
      ${known !== "unknown" && html`
        <div class="fields">
          <${PercentInput} ...${field("low")} label=${known === "range" ? "At least, in percent" : "Percent"} required />
          ${known === "range" && html`<${PercentInput} ...${field("high")} label="At most, in percent" required />`}
        </div>
      `}
    <//>
  `;
}
