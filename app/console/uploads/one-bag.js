// Makes a bag of a file, or adds the file to a bag, or replaces one.

import { all, bagPath, call, modelPath } from "../lib/api.js";
import { bagsInWords, count, listed, proportionsInWords, sum } from "../lib/format.js";
import { stem } from "../lib/formats.js";
import { html, useMemo, useState } from "../lib/html.js";
import { requestOf } from "../lib/sources.js";
import { confirmLoss } from "../ui/dialog.js";
import { Input, Radios, Select, useFields } from "../ui/fields.js";
import { FilePicker } from "../ui/file-picker.js";
import { ROLES, StatementFields, statementDefaults, statementQuery } from "./statement.js";
import { UploadForm } from "./upload-form.js";

/** With the name of a `bag`, the rows are added to that one. */
export function OneBag({ model, bag }) {
  const [source, setSource] = useState(null);
  const [{ name: typed }, nameField] = useFields({ name: bag ?? stem(source?.name ?? "") });
  const [name, labels, bags] = [typed.trim(), model?.labels ?? [], model?.bags ?? []];
  const [same, parts] = [bags.find((one) => one.name === name), partsOf(bags, name)];
  const existing = same ? [same] : parts;
  const [{ mode }, modeField] = useFields({ mode: name === bag ? "append" : "" }, name);
  const [values, field] = useFields({ ...statementDefaults(labels, existing[0]), ...(!same && parts.length && { known: "column" }) });
  const appends = existing.length > 0 && mode === "append";
  // If the reply to an append is lost, trying again must not add the rows twice.
  const idempotencyKey = useMemo(() => crypto.getRandomValues(new Uint32Array(4)).join("-"), [source?.body, source?.reading, name]);

  async function append(target) {
    const request = { ...requestOf(source, { label_column: !same && values.label_column }), idempotencyKey };
    const reply = await call("POST", bagPath(target, name), request);
    return { summary: `Added the rows. ${holdings(reply)}`, notes: reply.notes };
  }

  async function put(target) {
    const query = { ...statementQuery(values), role: values.role };
    const request = requestOf(source, query);
    const now = model ? await all(`${modelPath(target)}/bags`) : [];
    const losses = query.label_column ? lossesOfParts(now, name) : lossesOf(now.find((one) => one.name === name), query);
    if (losses.some(Boolean) && !(await confirmLoss(`Replace “${name}”?`, losses, "Replace"))) return;
    const reply = await call("PUT", bagPath(target, name), request);
    return { summary: `Uploaded. ${holdings(reply)}`, notes: reply.notes };
  }

  return html`
    <${UploadForm} model=${model} upload=${appends ? append : put} inputs=${[source?.body]}>
      <div class="columns">
        <${FilePicker} label="The bag's rows" rowKind=${bags.length ? model.row_kind : "any"} value=${source} onChange=${setSource} />
        <div class="stack">
          <div class="fields"><${Input} ...${nameField("name")} label="Bag name" required maxlength="200" /></div>
          ${existing.length > 0 && html`
            <${Radios} ...${modeField("mode")} label="“${name}” exists, with ${count(sum(existing.map((one) => one.row_count)), "row")}"
              options=${[["append", "Add these rows, and keep its proportions"], ["replace", "Replace it"]]} />
          `}
          ${appends && !same && html`<div class="fields"><${Select} ...${field("label_column")} required none="Choose…" options=${source?.columns ?? []} /></div>`}
          ${(!existing.length || mode === "replace") && html`<${StatementFields} values=${values} field=${field} labels=${labels} columns=${source?.columns} />`}
        </div>
      </div>
    <//>
  `;
}

/** Returns the pure bags NAME/LABEL, which a labelled table makes. */
function partsOf(bags, name) {
  return bags.filter((bag) => bag.name.startsWith(`${name}/`) && bag.proportions?.[bag.name.slice(name.length + 1)] === 1);
}

function lossesOf(bag, { proportion, role }) {
  if (!bag) return [];
  const fate = proportion ? "give way to the new ones" : "are erased, and it is left with none";
  return [
    `This erases its ${count(bag.row_count, "row")}, and puts the file's there.`,
    bag.proportions && `Its proportions, ${proportionsInWords(bag.proportions)}, ${fate}.`,
    role !== bag.role && `Its role changes from “${ROLES[bag.role]}” to “${ROLES[role]}”.`,
  ];
}

function lossesOfParts(bags, name) {
  const parts = partsOf(bags, name);
  const others = bags.filter((bag) => bag.name.startsWith(`${name}/`) && !parts.includes(bag));
  const names = (some) => listed(some.map((bag) => bag.name));
  return [
    parts.length > 0 && `This erases ${bagsInWords(parts)}: ${names(parts)}.`,
    others.length > 0 && `Any of ${names(others)} is replaced if its name ends in one of the file's labels.`,
  ];
}

function holdings(reply) {
  return reply.items ? `${listed(reply.items.map((bag) => bag.name))} are ${bagsInWords(reply.items)}.` : `“${reply.name}” has ${count(reply.row_count, "row")}.`;
}
