// Compares each bag's given proportions with those that were predicted from its held-out rows.

import { listed, number, percent } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Plot, Shares, colour } from "../ui/charts.js";
import { Badge, Card, Hint } from "../ui/layout.js";
import { Table } from "../ui/table.js";

const MAX_BARS = 4; // bags; more are clearer as points
const MAX_POINTS = 500; // bags
const MAX_NAMED = 5;
const DIAGONAL = { title: "predicted as given", ends: [{ x: 0, y: 0 }, { x: 1, y: 1 }] };
const TITLE = "Given and predicted proportions";

export function BagFit({ labels, report: { bags, worst_bags: misfits = [], aggregates } }) {
  const checked = bags.filter((bag) => bag.proportions && bag.predicted_proportions);
  if (!checked.length) return !aggregates?.length && html`<${Card} title=${TITLE}><${Hint}>There were too few rows to hold any out.<//><//>`;
  return html`
    <${Card} title=${TITLE}>
      ${misfits.length > 0 && html`<p>${listed(misfits)} ${misfits.length > 1 ? "depart" : "departs"} from the given proportions by more than chance.</p>`}
      <${checked.length > MAX_BARS ? Points : Bars} labels=${labels} bags=${checked} misfits=${misfits} />
    <//>
  `;
}

function Bars({ labels, bags }) {
  const items = bags.flatMap((bag) => [
    [bag.name, bag.proportions_estimated ? "estimated" : "given", bag.proportions],
    [bag.name, "predicted", bag.predicted_proportions],
  ]);
  const row = ([name, how, shares]) => [html`${name}<p class="hint">${how}</p>`, html`<${Shares} labels=${labels} shares=${shares} />`];
  return html`<${Table} label=${TITLE} headings=${["Bag", "Proportions"]} items=${items} row=${row} />`;
}

function Points({ labels, bags, misfits }) {
  const plotted = labels.length === 2 ? labels.slice(1) : labels;
  const gap = (bag, label) => Math.abs(bag.proportions[label] - bag.predicted_proportions[label]);
  const ranked = bags
    .map((bag) => ({ ...bag, isMisfit: misfits.includes(bag.name), furthest: plotted.reduce((one, other) => (gap(bag, other) > gap(bag, one) ? other : one)) }))
    .sort((one, other) => other.isMisfit - one.isMisfit || gap(other, other.furthest) - gap(one, one.furthest));
  const series = plotted.map((label) => ({
    title: label,
    colour: colour(labels, label),
    points: ranked.slice(0, MAX_POINTS).map((bag, at) => ({
      x: bag.proportions[label],
      y: bag.predicted_proportions[label],
      name: at < MAX_NAMED && bag.furthest === label && bag.name,
    })).reverse(),
  }));
  const row = ([bag, label]) => [
    html`${bag.name} ${bag.isMisfit && html`<${Badge} tone="warn">departs<//>`}`,
    number(bag.row_count),
    label,
    percent(bag.proportions[label]) + (bag.proportions_estimated ? ", estimated" : ""),
    percent(bag.predicted_proportions[label]),
  ];
  const items = ranked.flatMap((bag) => plotted.map((label) => [bag, label]));
  return html`
    <${Hint}>A point is a bag, predicted without its own rows. Near the diagonal is good, and the worst are named.${ranked.length > MAX_POINTS && ` Only the worst ${MAX_POINTS} are drawn.`}<//>
    <${Plot} xTitle="Given share" yTitle="Predicted share" series=${series} guide=${DIAGONAL}>
      <${Table} label="Bags, the worst first" headings=${["Bag", "Rows", "Label", "Given", "Predicted"]} items=${items} row=${row} />
    <//>
  `;
}
