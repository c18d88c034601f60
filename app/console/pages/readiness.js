// Says whether a model's bags can be fitted, and whether the active version has seen them.

import { listed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { modelAddress } from "../lib/navigation.js";
import { Notice, Notices, done, warning, warnings } from "../ui/notice.js";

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
  const [notice, invitation] = standing(model);
  const link = invitation && model.fittable && html` <a href=${modelAddress(model.name, "fit")}>${invitation}</a>`;
  return html`<${Notices} items=${obstacles(model)} />${notice && html`<${Notice} ...${notice}>${link}<//>`}`;
}

/** Returns a notice of how the bags stand to the active version, and any invitation to fit them. */
function standing(model) {
  const active = model.versions.find((version) => version.active);
  if (!model.bags.length) return [];
  if (!active) return model.fittable ? [done("This can be fitted."), "Fit now"] : [];
  if (!active.started_at) return [warning(`Version ${active.version} was imported, and not fitted on these bags.`), "Fit now"];
  const changes = changesSince(active, model);
  if (!changes.length) return [done(`Nothing has changed since version ${active.version}.`)];
  return [warning(`Since version ${active.version} was fitted, ${changes.join(", and ")}.`), "Fit again"];
}

function changesSince(version, { bags, aggregates }) {
  const missing = (used = [], present) => [...new Set(used).difference(new Set(present.map(({ name }) => name)))];
  const changed = [...bags, ...aggregates].filter((one) => new Date(one.updated_at) > new Date(version.created_at)).map(({ name }) => name);
  const erased = [...missing(version.bags, bags), ...missing(version.aggregates, aggregates)];
  const clause = (names, what) => names.length > 0 && `${listed(names)} ${names.length > 1 ? "were" : "was"} ${what}`;
  return [clause(changed, "added or changed"), clause(erased, "erased")].filter(Boolean);
}
