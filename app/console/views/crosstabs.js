// A version's cross-tabulations: how each group divides among the labels.

import { call, send } from "../api.js";
import { colour, legend, range } from "../charts.js";
import { action, card, h, muted, notice, percent, result, save, table } from "../dom.js";

const MOST_CELLS = 400;
const BOUNDS = "color-mix(in srgb, var(--muted) 25%, transparent)";

export const crosstabCards = (path, version) => Promise.all((version.options.crosstabs ?? []).map((by) => crosstabCard(path, version, by)));

async function crosstabCard(path, { model, labels }, by) {
  const [title, output] = [`Labels by ${by.join(" and ")}`, result()];
  const { cells, confidence, warnings, error } = await call("GET", `${path}/crosstab`, { query: { by } }).catch((error) => ({ error }));
  if (error) return card(title, notice(error.message, "bad"));

  const download = (text, per_bag) => {
    const name = `${[model, "by", ...by, ...(per_bag ? ["per-bag"] : [])].join("-")}.csv`;
    const work = async () => save(await (await send("GET", `${path}/crosstab`, { query: { by, per_bag }, accept: "text/csv" })).blob(), name);
    return h("button", { onclick: action(output, work) }, text);
  };
  const group = (cell) => Object.values(cell.group).map((value) => value ?? "(missing)").join(", ");
  const span = (ends) => ends.map((end) => percent(end)).join(" to ");
  const row = (cell, index) => [
    index && group(cells[index - 1]) === group(cell) ? "" : h("strong", {}, group(cell)),
    cell.label,
    picture(cell, colour(labels, cell.label)),
    percent(cell.proportion),
    span(cell.interval),
    span(cell.bounds),
    Math.round(cell.count).toLocaleString("en"),
  ];
  const interval = `${percent(confidence, 0)} interval`;
  return card(
    title,
    warnings.map(({ message }) => notice(message, "warn")),
    legend([["estimate", "var(--ink)"], [`${interval}, in the label's colour`, colour(labels, labels[0])], ["bounds: all that the totals allow", BOUNDS]]),
    h(".crosstab", {}, table([by.join(", "), "Label", "From 0 to 100% of the group", "Estimate", interval, "Bounds", "Count"], cells.slice(0, MOST_CELLS).map(row))),
    cells.length > MOST_CELLS && muted(`Of ${cells.length.toLocaleString("en")} cells, these are the first. The CSV has them all.`),
    h(".row", {}, download("Download CSV", false), download("Download CSV for each bag", true)),
    output,
  );
}

function picture({ proportion, interval, bounds }, background) {
  const track = range(...interval, background, proportion);
  track.prepend(range(...bounds, BOUNDS).firstChild);
  return track;
}
