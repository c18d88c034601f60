// What several pages say of a version, or do with one.

import { modelPath, send, versionPath } from "../lib/api.js";
import { count, listed, moment, sum } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { announce, go, modelAddress } from "../lib/navigation.js";
import { METHODS, TITLES } from "../lib/wording.js";
import { Button } from "../ui/actions.js";
import { confirmLoss } from "../ui/dialog.js";
import { Select } from "../ui/fields.js";
import { Badge, Card } from "../ui/layout.js";
import { done } from "../ui/notice.js";

export const FIT_DEFAULTS = { kernel: "auto", regularization: null, penalty: "l2", entropy: "shannon", weighting: "optimal", embedding: null, seed: 0 };
const TONES = { failed: "bad", running: "warn", queued: "warn" };

export const isUnfinished = ({ status }) => status === "queued" || status === "running";
export const versionOption = ({ version, active }) => [String(version), `version ${version}${active ? ", the active one" : ""}`];

/** Returns the method, which some options imply whatever was asked for. */
export function methodOf(options) {
  const impliesMeanMap = ["regularization", "penalty", "entropy", "weighting"].some((name) => differs(options, name));
  return impliesMeanMap ? "mean_map" : options.method;
}

/** Returns the method and each option that is not its default, in words. */
export function optionsInWords({ options }) {
  const { target, columns = {}, crosstabs = [], label_order, strict } = options;
  return [
    `${TITLES.method}: ${METHODS[methodOf(options)]}`,
    target && `${TITLES.target} ${listed([target].flat())}`,
    ...Object.keys(FIT_DEFAULTS).map((name) => differs(options, name) && `${TITLES[name]}: ${options[name]}`),
    ...[...Map.groupBy(Object.keys(columns), (name) => columns[name])].map(([kind, names]) => `${kind === "ignore" ? "Ignores" : `As ${kind}:`} ${listed(names)}`),
    ...crosstabs.map((by) => `${TITLES.crosstabs} ${listed(by)}`),
    label_order && `${TITLES.label_order}: ${label_order.join(", ")}`,
    strict && "Strict",
  ].filter(Boolean);
}

/** Returns what the version learned from. A report counts the rows of only the bags that it lists. */
export function sourcesInWords({ bags, aggregates = [], columns, report }) {
  const counted = report?.bags ?? [];
  const byCounts = Object.values(columns).includes("count") ? " by their counts" : "";
  const rows = count(sum(counted.map((bag) => bag.row_count)), "row") + byCounts + (counted.length < bags.length ? ` in ${counted.length} of them` : "");
  return [count(bags.length, "bag"), counted.length && rows, aggregates.length && count(aggregates.length, "aggregate")].filter(Boolean).join(", ");
}

export const Status = ({ version: { active, status } }) => html`<${Badge} tone=${active ? "good" : TONES[status]}>${active ? "active" : status}<//>`;

export function VersionButtons({ model, version }) {
  const number = version.version;

  async function activate() {
    await send("PUT", `${modelPath(model.name)}/active`, { json: { version: number } });
    announce(done(`Version ${number} is active.`));
  }

  async function erase() {
    const losses = [`This erases the version of ${moment(version.created_at)} and its report. The bags stay.`, isUnfinished(version) && "Its fit is stopped."];
    if (!(await confirmLoss(`Erase version ${number}?`, losses, "Erase"))) return;
    await send("DELETE", versionPath(version));
    go(modelAddress(model.name, "versions"), done(`Erased version ${number}.`));
  }

  const verb = number < model.active_version ? "Roll back to" : "Activate";
  return !version.active && html`
    ${version.status === "ready" && html`<${Button} kind="quiet" action=${activate}>${verb} ${number}<//>`}
    <${Button} kind="quiet" action=${erase} label="Erase version ${number}">Erase<//>
  `;
}

/** Shows `show(version, field)` for a ready version, which that field chooses. No later fit changes the choice. */
export function WithVersion({ model, query, show }) {
  const ready = model.versions.filter(({ status }) => status === "ready");
  const [number, setNumber] = useState(query.version ?? model.active_version);
  const version = ready.find((one) => one.version === Number(number)) ?? ready.find(({ active }) => active) ?? ready[0];
  if (!version) return html`<${Card}><p>No version is ready yet. <a href=${modelAddress(model.name, "fit")}>Fit the bags</a> to make one.</p><//>`;
  if (version.version !== Number(number)) setNumber(version.version);
  return show(version, html`<${Select} label="Version" options=${ready.map(versionOption)} value=${String(version.version)} onChange=${setNumber} />`);
}

const differs = (options, name) => (options[name] ?? FIT_DEFAULTS[name]) !== FIT_DEFAULTS[name];
