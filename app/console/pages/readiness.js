// Says whether a model's bags can be fitted, and whether the active version has seen them.

import { listed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Notice, Notices, warning, warnings } from "../ui/notice.js";

const TOO_FEW_BAGS = ["one_label", "labels_indistinguishable", "proportions_unidentifiable"];

/** Returns what stops a fit with the default options, as notices. */
export function obstacles({ bags, aggregates, problems, row_kind }) {
  const stated = bags.filter((bag) => bag.role === "train" && bag.proportions);
  if (!bags.length) return [warning("There are no bags to fit. Add one.")];
  if (problems.some(({ code }) => code === "no_proportions")) {
    return [warning(`No bag to learn from has proportions. Give some to at least two bags${row_kind === "table" ? ", or add an aggregate" : ""}.`)];
  }
  if (stated.length === 1 && !aggregates.length && problems.some(({ code }) => TOO_FEW_BAGS.includes(code))) {
    return [warning("Add a second bag, with other proportions. A model learns from how its bags differ.")];
  }
  return warnings(problems);
}

export function Readiness({ model }) {
  const active = model.versions.find((version) => version.active);
  const changes = active && model.bags.length ? changesSince(active, model) : [];
  const link = (text) => model.fittable && html` <a href=${modelAddress(model.name, "fit")}>${text}</a>`;
  return html`
    <${Notices} items=${obstacles(model)} />
    ${changes.length > 0 && html`<${Notice} tone="warn" text="Since version ${active.version} was fitted, ${changes.join(", and ")}.">${link("Fit again")}<//>`}
    ${model.fittable && !changes.length && (active
      ? html`<${Notice} tone="good" text="Nothing has changed since version ${active.version}." />`
      : html`<${Notice} tone="good" text="This can be fitted.">${link("Fit now")}<//>`)}
  `;
}

function changesSince(version, { bags, aggregates }) {
  const missing = (used = [], present) => [...new Set(used).difference(new Set(present.map(({ name }) => name)))];
  const changed = [...bags, ...aggregates].filter((one) => new Date(one.updated_at) > new Date(version.created_at)).map(({ name }) => name);
  const erased = [...missing(version.bags, bags), ...missing(version.aggregates, aggregates)];
  const clause = (names, what) => names.length > 0 && `${listed(names)} ${names.length > 1 ? "were" : "was"} ${what}`;
  return [clause(changed, "added or changed"), clause(erased, "erased")].filter(Boolean);
}
