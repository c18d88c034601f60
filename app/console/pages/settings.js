// What changes or erases much of a model at once.

import { all, bagPath, loadModel, modelPath, send } from "../lib/api.js";
import { bagsInWords, count, listed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { announce, go } from "../lib/navigation.js";
import { Button, Form } from "../ui/actions.js";
import { confirmLoss } from "../ui/dialog.js";
import { Input, Select, useFields } from "../ui/fields.js";
import { Card, Hint } from "../ui/layout.js";
import { done } from "../ui/notice.js";
import { isUnfinished } from "./version-parts.js";

export function SettingsPage({ model }) {
  return html`<div class="columns"><${RenameLabel} model=${model} /><${PruneVersions} model=${model} /></div><${EraseModel} model=${model} />`;
}

function RenameLabel({ model }) {
  const labels = [...new Set([...model.labels, ...model.bags.flatMap((bag) => Object.keys(bag.proportions ?? {}))])];
  const [values, field] = useFields({ from: "", to: "" }, JSON.stringify(labels));
  const [from, to] = [values.from, values.to.trim()];

  async function rename() {
    if (from === to) throw new Error("That is its name already.");
    const tables = model.aggregates.filter((aggregate) => aggregate.labels.includes(from)).map(({ name }) => name);
    if (tables.length) throw new Error(`This label is in ${listed(tables)}. Mend that report, and upload it again.`);
    const bags = (await all(`${modelPath(model.name)}/bags`)).filter((bag) => Object.hasOwn(bag.proportions ?? {}, from));
    const losses = [`In ${count(bags.length, "bag")}, the share of “${from}” is added to that of “${to}”. They cannot be parted again.`];
    if (labels.includes(to) && !(await confirmLoss(`Merge “${from}” into “${to}”?`, losses, "Merge"))) return;
    // Checks and corrections must have a label of the other bags, so those go first.
    for (const bag of bags.toSorted((one, other) => (other.role === "train") - (one.role === "train"))) {
      const json = bag.counts ? { proportions: renamed(bag.counts, from, to), unit: "count" } : { proportions: renamed(bag.proportions, from, to) };
      await send("PATCH", bagPath(model.name, bag.name), { json });
    }
    announce(done(`“${from}” is now “${to}” in ${count(bags.length, "bag")}. The next fit learns that.`));
  }

  return html`
    <${Card} title="Rename or remove a label">
      <${Hint}>To remove a mistyped label from every bag, give it the name of the right one.<//>
      <${Form} action=${rename} button="Rename">
        <div class="fields">
          <${Select} ...${field("from")} label="Label" required none="Choose…" options=${labels} />
          <${Input} ...${field("to")} label="Its new name" required maxlength="200" suggestions=${labels} />
        </div>
      <//>
    <//>
  `;
}

function renamed(shares, from, to) {
  const byLabel = new Map(Object.entries(shares));
  const [moved, kept] = [byLabel.get(from), byLabel.get(to) ?? 0];
  const end = (at) => Math.min(1, (moved[at] ?? moved) + (kept[at] ?? kept));
  byLabel.delete(from);
  byLabel.set(to, [moved, kept].some(Array.isArray) ? [end(0), end(1)] : moved + kept);
  // One range alone is whatever the others leave.
  const ranged = [...byLabel.keys()].filter((label) => Array.isArray(byLabel.get(label)));
  if (ranged.length === 1) byLabel.set(ranged[0], [...byLabel.values()].reduce((left, share) => (Array.isArray(share) ? left : left - share), 1));
  return Object.fromEntries(byLabel);
}

function PruneVersions({ model }) {
  const [{ keep }, field] = useFields({ keep: "5" });

  async function prune() {
    const ended = (await all(`${modelPath(model.name)}/versions`)).filter((version) => !isUnfinished(version)).reverse();
    const kept = ended.filter(({ status }) => status === "ready").slice(0, Number(keep));
    const old = ended.filter((version) => !version.active && !kept.includes(version)).reverse();
    if (!old.length) return announce(done("No version is that old."));
    const losses = [`This erases version ${old.map(({ version }) => version).join(", ")}, with the reports. The bags stay.`];
    if (!(await confirmLoss(`Erase ${count(old.length, "version")}?`, losses, "Erase"))) return;
    // One by one, so that only those go which the user was told of.
    for (const { version } of old) await send("DELETE", `${modelPath(model.name)}/versions/${version}`);
    announce(done(`Erased ${count(old.length, "version")}.`));
  }

  return html`
    <${Card} title="Erase old versions">
      <${Hint}>The active version always stays. Failed and cancelled ones go.<//>
      <${Form} action=${prune} button="Erase the others">
        <div class="fields"><${Input} ...${field("keep")} label="Newest versions to keep" type="number" min="0" step="1" required /></div>
      <//>
    <//>
  `;
}

function EraseModel({ model: { name } }) {
  async function erase() {
    const { bags, aggregates, versions, active_version } = await loadModel(name, true);
    const losses = [
      `This erases ${bagsInWords(bags)}, ${count(aggregates.length, "aggregate")} and ${count(versions.length, "version")}.`,
      versions.some(isUnfinished) && "Its fits are stopped.",
      active_version && "Whatever asks it for predictions will get an error.",
    ];
    if (!(await confirmLoss(`Erase the model “${name}”?`, losses, "Erase"))) return;
    await send("DELETE", modelPath(name));
    go("#/", done(`Erased the model “${name}”.`));
  }

  return html`
    <${Card} title="Erase the model">
      <${Hint}>Its bags, aggregates and versions go with it. Export any version that you want to keep.<//>
      <${Button} kind="danger" action=${erase}>Erase the model<//>
    <//>
  `;
}
