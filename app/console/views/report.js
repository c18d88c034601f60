// A version's report, as pictures. Warnings come first.

import { colour, legend, plot, range, stacked } from "../charts.js";
import { badge, card, field, fill, h, muted, notice, percent, select, table, withInterval } from "../dom.js";

const MOST_BARS = 4; // bags; more are clearer as points
const MOST_FEATURES = 10;
const MOST_ESTIMATES = 50; // bags
const MOST_AGGREGATES = 200;

export function reportCards({ labels, report }) {
  const further = [measured(labels, report), estimatedProportions(labels, report)];
  return [
    report.warnings.length ? report.warnings.map(({ message }) => notice(message, "warn")) : notice("There are no warnings.", "good"),
    h(".columns", {}, accuracy(labels, report), proportions(labels, report)),
    further.some(Boolean) && h(".columns", {}, further),
    h(".columns", {}, report.thresholds && thresholds(labels, report), features(labels, report)),
    aggregates(report),
  ];
}

function aggregates({ aggregates: tables = [] }) {
  const row = ({ name, by, cell_count, matched_cells, suppressed_cells, row_count, noise }) => [
    name,
    by.join(", "),
    ...[cell_count, matched_cells, suppressed_cells, row_count].map((number) => Math.round(number).toLocaleString("en")),
    noise || "none",
  ];
  const shown = table(["Aggregate", "By", "Cells", "With rows", "Suppressed", "Rows", "Noise"], tables.slice(0, MOST_AGGREGATES).map(row));
  return tables.length > 0 && card("Aggregates", shown, tables.length > MOST_AGGREGATES && muted(`Of ${tables.length}, these are the first.`));
}

export const accuracyFigure = (labels, { value, low, high, conditional }) => [
  h("p", {}, h("span.figure", {}, percent(value)), ` likely between ${percent(low)} and ${percent(high)} `, conditional && badge("conditional", "warn")),
  range(low, high, colour(labels, labels[0]), value),
];

export function ratesTable(labels, byLabel) {
  const shown = (share) => (share == null ? "–" : percent(share));
  return table(["Label", "Found", "Right when named"], labels.map((label) => [label, shown(byLabel[label].recall), shown(byLabel[label].precision)]));
}

function measured(labels, { measured_accuracy: found }) {
  return found && card("Accuracy, measured on the checks", accuracyFigure(labels, found));
}

function estimatedProportions(labels, { estimated_proportions: byBag = {} }) {
  const bags = Object.entries(byBag);
  const rows = ([name, { proportions, intervals }]) =>
    labels.map((label, index) => [index ? "" : name, label, withInterval(proportions[label], intervals[label])]);
  const shown = table(["Bag", "Label", "Share, and its 95% interval"], bags.slice(0, MOST_ESTIMATES).flatMap(rows));
  return bags.length > 0 && card("Estimated proportions", shown, bags.length > MOST_ESTIMATES && muted(`Of ${bags.length} bags, these are the first.`));
}

function accuracy(labels, { estimated_accuracy: estimate, labels: byLabel, assumption, conditioning, aggregates: tables }) {
  const title = "Accuracy, estimated without labels";
  if (!estimate) {
    const why = `${tables?.length ? "Aggregates" : "These bags"} cannot bear an estimate out. Check the model on a few labelled rows.`;
    return card(title, h("p.figure.muted", {}, "Withheld"), h("p", {}, why), muted(assumption.summary), !tables?.length && muted(conditioning.summary));
  }
  const [summary, rates] = [assumption.summary, ratesTable(labels, byLabel)];
  return card(title, accuracyFigure(labels, estimate), estimate.conditional ? [h("p", {}, summary), rates] : [rates, muted(summary)]);
}

function proportions(labels, { bags, worst_bags: worst = [], aggregates: tables }) {
  const named = worst.length > 0 && h("p", {}, `The bags that the model fits worst: ${worst.join(", ")}.`);
  const title = "Given and predicted proportions";
  const checked = bags.filter((bag) => bag.proportions && bag.predicted_proportions);
  if (!checked.length) return !tables?.length && card(title, muted("There were too few rows to hold any out."));
  if (checked.length <= MOST_BARS) {
    const rows = (bag) => [
      [bag.name, bag.proportions_estimated ? "estimated" : "given", stacked(labels, bag.proportions)],
      ["", "predicted", stacked(labels, bag.predicted_proportions)],
    ];
    return card(title, table(["Bag", "", "Proportions"], checked.flatMap(rows)), named);
  }
  const series = labels.slice(labels.length === 2 ? 1 : 0).map((label) => ({
    name: label,
    colour: colour(labels, label),
    points: checked.slice(0, 500).map((bag) => [bag.proportions[label], bag.predicted_proportions[label], bag.name]),
  }));
  const hint = muted("A point is a bag, predicted without its own rows. Near the diagonal is good.");
  return card(title, plot({ x: "Given", y: "Predicted", series, diagonal: true }), named, hint);
}

function thresholds(labels, report) {
  const flagged = select(labels.toSorted((a, b) => report.prior[a] - report.prior[b]).map((label) => [label]), { onchange: draw });
  const slider = h("input", { type: "range", min: 0, max: report.thresholds[labels[0]].length - 1, oninput: draw });
  const [picture, reading] = [h(""), h("p", { "aria-live": "polite" })];

  function draw() {
    const rows = report.thresholds[flagged.value];
    const line = (name, key, colour) => ({ name, colour, joined: true, points: rows.map((row) => [row.threshold, row[key], percent(row[key], 2)]) });
    const series = [line("caught", "catch_rate", "#2a9d78"), line("flagged by mistake", "false_positive_rate", "#c4508f")];
    const chosen = rows[slider.value];
    const rate = (key, digits) => withInterval(chosen[key], chosen[`${key}_interval`], digits);
    fill(picture, plot({ x: "Probability from which a row is flagged", y: "Share of rows", series }));
    fill(reading, `At a threshold of ${percent(chosen.threshold, 0)}, ${rate("catch_rate", 1)} are caught, and ${rate("false_positive_rate", 2)} of the others are flagged.`);
  }

  slider.value = report.thresholds[labels[0]].findIndex((row) => row.threshold >= 0.5);
  draw();
  return card("Choosing a threshold", picture, h(".row", {}, field("Flag", flagged), field("Threshold", slider)), reading);
}

function features(labels, report) {
  const shown = report.features.filter(({ importance }) => importance > 0).slice(0, MOST_FEATURES);
  const row = ({ feature, importance, label }) => [feature, range(0, importance / shown[0].importance, colour(labels, label)), percent(importance)];
  const pointedTo = labels.filter((label) => shown.some((entry) => entry.label === label));
  return card(
    "What matters most",
    shown.length ? table(["Feature", "Moves a probability by, on average", ""], shown.map(row)) : muted("No feature moves the answers."),
    legend(pointedTo.map((label) => [`speaks for ${label}`, colour(labels, label)])),
  );
}
