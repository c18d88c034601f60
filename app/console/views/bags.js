// A model's bags and aggregates, and the button that fits them.

import { bagPath, call, modelPath, send } from "../api.js";
import { stacked } from "../charts.js";
import { action, badge, card, choice, field, fill, h, muted, notice, percent, result, select, table } from "../dom.js";
import { go, refresh } from "../navigation.js";
import { aggregatesCard } from "./aggregates.js";
import { proportionsFields } from "./proportions.js";
import { uploadForm } from "./upload.js";

const KINDS = [["", "inferred"], ["number"], ["category"], ["text"], ["date"], ["vector"], ["count"], ["weight"], ["ignore"]];
const PAGE = 20;

export async function bagsView(model) {
  const path = `${modelPath(model.name)}/bags`;
  const [list, output, bags] = [h(".stack"), result(), []];

  async function more(cursor) {
    const page = await call("GET", path, { query: { limit: cursor ? 10 * PAGE : PAGE, cursor } });
    bags.push(...page.items);
    fill(
      list,
      bags.length ? table(["Bag", "Rows", "Proportions", ""], bags.map((bag) => row(model, bag, output))) : muted("There are none."),
      page.next_cursor && h("button", { onclick: action(output, () => more(page.next_cursor)) }, "Show more"),
    );
  }

  await more();
  return [card("Bags", list, output), await aggregatesCard(model), card("Fit", fitForm(model, bags)), card("Add rows", uploadForm(model))];
}

function row(model, bag, output) {
  const path = bagPath(model.name, bag.name);
  const erase = action(output, async () => {
    if (confirm(`Erase bag “${bag.name}” and its rows?`)) await send("DELETE", path).then(refresh);
  });
  const edit = () => {
    const [fields, faults] = [proportionsFields(model.labels, bag), result()];
    const onsubmit = action(faults, async () => {
      const query = { ...fields.query(), role: fields.role.value };
      await send("PATCH", path, query.proportion ? { query } : { query, json: { proportions: null } }).then(refresh);
    });
    const buttons = h(".row", {}, h("button.primary", {}, "Save"), h("button", { type: "button", onclick: () => fill(output) }, "Cancel"));
    fill(output, h("form.card.stack", { onsubmit }, h("h3", {}, bag.name), fields.element, faults, buttons));
    output.querySelector("[type=number]").focus();
  };
  const button = (text, onclick) => h("button.quiet", { onclick, "aria-label": `${text} ${bag.name}` }, text);
  return [
    bag.role === "train" ? bag.name : [`${bag.name} `, badge(bag.role)],
    bag.row_count.toLocaleString("en"),
    shares(model.labels, bag.proportions),
    [button("Edit", edit), button("Erase", erase)],
  ];
}

function shares(labels, proportions) {
  if (!proportions) return muted("none stated");
  if (!Object.values(proportions).some(Array.isArray)) return stacked(labels, proportions);
  const ends = (share) => [share].flat().map((end) => percent(end)).join(" to ");
  return Object.entries(proportions).map(([label, share]) => h("", {}, `${label}: ${ends(share)}`));
}

// A kind that an upload declared holds unless another is chosen, so it cannot be left to inference.
function kindOf({ declared_kinds: declared }, name) {
  return select(Object.hasOwn(declared, name) ? [["", `${declared[name]}, as uploaded`], ...KINDS.slice(1)] : KINDS);
}

function fitForm(model, listed) {
  const bags = listed.filter((bag) => bag.role === "train");
  const output = result();
  const target = select([["", "all bags together"], ...bags.map((bag) => [bag.name])]);
  const method = select([["auto", "the best that we know"], ["mean_map", "the paper's mean map"]]);
  const unset = ["", model.row_kind === "image" ? "the default" : "none"];
  const embedding = select([unset, ...model.embeddings.map((name) => [name])]);
  const embeds = model.row_kind !== "mail" && model.embeddings.length > 0;
  const kinds = model.row_kind === "table" ? model.columns.map((name) => [name, kindOf(model, name)]) : [];
  const tabulable = kinds.map(([name]) => name).filter((name) => !Object.hasOwn(model.declared_kinds, name));
  const by = tabulable.map((name) => choice(name, { type: "checkbox", value: name, checked: name === "group" }));
  // With a pure bag, such as a spam trap, the pool resembles nothing that will be predicted.
  const mixed = bags.filter((bag) => !Object.values(bag.proportions ?? {}).includes(1));
  if (mixed.length === 1 && listed.length < PAGE) target.value = mixed[0].name;

  const onsubmit = action(output, async () => {
    const columns = Object.fromEntries(kinds.map(([name, { value }]) => [name, value]).filter(([, kind]) => kind));
    const ticked = by.filter(({ control }) => control.checked).map(({ control }) => control.value);
    const json = { target: target.value || null, method: method.value, columns, crosstabs: ticked.length ? [ticked] : [] };
    const { version } = await call("POST", `${modelPath(model.name)}/fit`, { json: { ...json, embedding: embedding.value || null } });
    go(`#/${model.name}/versions/${version}`);
  });
  return h(
    "form.stack",
    { onsubmit },
    model.fittable ? notice("These bags can be fitted.", "good") : model.problems.map(({ detail }) => notice(detail, "warn")),
    h(".row", {}, field("New rows will resemble", target), field("Method", method), embeds && field(`Embedding of ${model.row_kind === "image" ? "images" : "texts"}`, embedding), h("button.primary", {}, "Fit")),
    by.length > 0 &&
      h("details", { open: by.length < kinds.length || tabulable.includes("group") }, h("summary", {}, "Cross-tabulate the labels by"), h(".row", {}, by)),
    kinds.length > 0 &&
      h("details", {}, h("summary", {}, "Kinds of columns"), h(".row", {}, kinds.map(([name, kind]) => field(name, kind)))),
    output,
  );
}
