// The options of a fit, which start as those of an earlier version.

import { call, modelPath } from "../lib/api.js";
import { isSameColumn, listed, valueFor } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { go, modelAddress } from "../lib/navigation.js";
import { METHODS, TITLES } from "../lib/wording.js";
import { Form } from "../ui/actions.js";
import { Checkbox, Checkboxes, Input, List, Select, useFields } from "../ui/fields.js";
import { Card, Details, Hint } from "../ui/layout.js";
import { Notices } from "../ui/notice.js";
import { obstacles } from "./readiness.js";
import { FIT_DEFAULTS, methodOf, versionOption } from "./version-parts.js";

const KINDS = ["number", "category", "text", "date", "vector", "count", "weight", "ignore"];
const UNGROUPABLE = ["text", "vector", "count", "weight", "ignore"];
const MAX_OPEN_COLUMNS = 30;

export function FitPage({ model, query }) {
  const [like, setLike] = useState(String(query.like ?? model.active_version ?? model.versions[0]?.version ?? ""));
  const earlier = model.versions.find(({ version }) => version === Number(like));
  const [values, field] = useFields(earlier ? inherited(model, earlier.options) : suggested(model), like);
  const { method, columns, crosstabs } = values;
  const isTable = model.row_kind === "table";
  const kindOf = (name) => valueFor(columns, name) || usualKind(model, earlier, name);
  const groupable = model.columns.filter((name) => !UNGROUPABLE.includes(kindOf(name)));
  const canEmbed = isTable ? model.columns.some((name) => kindOf(name).includes("text")) : model.row_kind !== "mail";

  async function fit() {
    const { version } = await call("POST", `${modelPath(model.name)}/fit`, { json: optionsOf(values, groupable) });
    go(modelAddress(model.name, `versions/${version}`));
  }

  const kind = (name) => html`
    <${Select} key=${name} name="columns" label=${name} options=${KINDS} value=${valueFor(columns, name) ?? ""}
      none="${valueFor(model.declared_kinds, name) ? "as uploaded" : "inferred"}: ${usualKind(model, earlier, name)}"
      onChange=${(chosen) => field("columns").onChange({ ...columns, [name]: chosen })} />
  `;
  const table = (by, change, number) => html`<${Checkboxes} name="crosstabs" label="Table ${number}" options=${groupable} value=${by} onChange=${change} />`;
  return html`
    <${Notices} items=${obstacles(model)} />
    <${Card} title="Fit a new version">
      <${Form} action=${fit} button="Fit">
        <div class="fields">
          ${model.versions.length > 0 && html`<${Select} label="Start from the options of" none="no version" options=${model.versions.map(versionOption)} value=${like} onChange=${setLike} />`}
          <${Select} ...${field("target")} none="all bags together" options=${targets(model, values.target)} hint="Choose a mixed bag if another is pure." />
          <${Select} ...${field("method")} options=${Object.entries(METHODS)} hint=${method === "auto" ? "It tries several, and combines the best." : "The paper's estimator, exactly"} />
          ${((canEmbed && model.embeddings.length > 0) || values.embedding) && html`
            <${Select} ...${field("embedding")} none=${model.row_kind === "image" ? "the default" : "none"}
              options=${[...new Set([...model.embeddings, values.embedding].filter(Boolean))]} hint="A pretrained model for ${model.row_kind === "image" ? "images" : "texts"}" />
          `}
        </div>
        ${isTable && html`
          <${Details} title=${TITLES.columns} open=${model.columns.length <= MAX_OPEN_COLUMNS}>
            <${Hint}>Ignore a column that only identifies rows. Make codes that look like numbers, such as postcodes, a category.<//>
            <div class="fields">${model.columns.map(kind)}</div>
          <//>
          <${Details} title=${TITLES.crosstabs} open=${crosstabs.length > 0 || undefined}>
            <${Hint}>A table estimates how each group of rows divides among the labels.<//>
            <${List} ...${field("crosstabs")} item=${table} blank=${[]} noun="table" />
          <//>
        `}
        <${Details} title="More options">
          <div class="fields">
            <${Select} ...${field("kernel")} options=${["auto", "linear", "rbf", "laplacian"]} />
            ${method === "mean_map" && html`
              <${Input} ...${field("regularization")} type="number" min="0" step="any" placeholder="chosen by validation" />
              <${Select} ...${field("penalty")} options=${["l2", "l1"]} />
              <${Select} ...${field("entropy")} options=${["shannon", "unnormalized", "quadratic"]} />
              <${Select} ...${field("weighting")} options=${["optimal", "uniform"]} />
            `}
            <${Input} ...${field("seed")} type="number" min="0" step="1" required />
          </div>
          <${Input} ...${field("label_order")} rows="3" hint="If the labels lie on a scale, write one on each line. That allows fewer bags than labels." />
        <//>
        <${Checkbox} ...${field("activate")} label="Make it the active version when it is ready" />
        ${values.activate && model.active_version && html`<${Checkbox} ...${field("strict")} label="Unless it has a new warning, or is worse on the checks" />`}
      <//>
    <//>
  `;
}

/** Returns the fields' values for a version's options, without the columns that have gone since. */
function inherited(model, options) {
  const present = (name) => model.columns.find((other) => isSameColumn(name, other));
  const kinds = Object.entries(options.columns ?? {}).map(([name, kind]) => [present(name), kind]);
  return {
    ...Object.fromEntries(Object.entries(FIT_DEFAULTS).map(([name, usual]) => [name, String(options[name] ?? usual ?? "")])),
    method: methodOf(options),
    target: options.target ? JSON.stringify(options.target) : "",
    columns: Object.fromEntries(kinds.filter(([name]) => name)),
    crosstabs: (options.crosstabs ?? []).map((by) => by.map(present).filter(Boolean)),
    label_order: options.label_order?.join("\n") ?? "",
    activate: true,
    strict: options.strict ?? false,
  };
}

function suggested(model) {
  const bags = model.bags.filter((bag) => bag.role === "train");
  // With a pure bag, such as a spam trap, the pool resembles nothing that will be predicted.
  const mixed = bags.filter((bag) => !Object.values(bag.proportions ?? {}).includes(1));
  const hasGroups = model.columns.includes("group") && Object.values(model.declared_kinds).includes("count");
  return inherited(model, { method: "auto", target: bags.length > 1 && mixed.length === 1 && mixed[0].name, crosstabs: hasGroups ? [["group"]] : [] });
}

function optionsOf({ target, columns, crosstabs, label_order, embedding, seed, regularization, penalty, entropy, weighting, ...plain }, groupable) {
  const order = label_order.split("\n").map((label) => label.trim()).filter(Boolean);
  return {
    ...plain,
    ...(plain.method === "mean_map" && { regularization: regularization ? Number(regularization) : null, penalty, entropy, weighting }),
    target: target ? JSON.parse(target) : null,
    columns: Object.fromEntries(Object.entries(columns).filter(([, kind]) => kind)),
    crosstabs: crosstabs.map((by) => by.filter((name) => groupable.includes(name))).filter((by) => by.length),
    label_order: order.length ? order : null,
    embedding: embedding || null,
    seed: Number(seed),
  };
}

/** Returns the choices of a target, as JSON: the one that is set, the folders of bags, and every bag. */
function targets(model, current) {
  const names = model.bags.filter((bag) => bag.role === "train").map((bag) => bag.name);
  const folders = names.filter((name) => name.includes("/")).map((name) => `${name.split("/")[0]}/*`);
  const choices = new Map([...folders, ...names].map((name) => [JSON.stringify(name), name]));
  return current && !choices.has(current) ? [[current, listed([JSON.parse(current)].flat())], ...choices] : [...choices];
}

/** Returns what becomes of a column whose kind is not set. Only a fit can tell a text from a category. */
function usualKind({ declared_kinds, inferred_kinds }, earlier, name) {
  const kind = valueFor(declared_kinds, name) ?? valueFor(inferred_kinds, name) ?? "at the fit";
  if (kind !== "category") return kind;
  const found = earlier?.status === "ready" && !valueFor(earlier.options.columns, name) && valueFor(earlier.columns, name);
  return ["category", "text", "vector"].includes(found) ? found : "category or text";
}
