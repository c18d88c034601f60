// What the screen calls each field of the API. Forms and the service's messages both use these.

export const TITLES = {
  format: "Format",
  sheet: "Sheet",
  proportions_sheet: "Sheet",
  decimal: "Decimal mark",
  dates: "Order of dates",
  charset: "Encoding",
  role: "Role",
  bag_column: "Columns that name the bag",
  proportions_bag_column: "… in the results",
  group_columns: "Columns that each count a group",
  covariate_columns: "Other columns to learn from",
  count_column: "Column of counts",
  weight_column: "Column of survey weights",
  labels: "Labels",
  label_column: "Column of labels",
  value_column: "Column of figures",
  total_column: "Column of totals",
  unit: "Kind of figures",
  rest: "Label for the rest",
  where: "Filter",
  unmatched: "Skip bags that lack rows or results",
  by: "Key columns",
  noise: "Noise",
  bag: "Rows that it counts",
  target: "New rows will resemble",
  method: "Method",
  columns: "Kinds of columns",
  crosstabs: "Cross-tabulate by",
  embedding: "Embedding",
  kernel: "Kernel",
  regularization: "Regularization",
  penalty: "Penalty",
  entropy: "Entropy",
  weighting: "Weighting",
  label_order: "Order of labels",
  seed: "Seed",
  id_column: "Column that names each row",
  adapt: "Estimate them from these rows",
  proportion: "I know them",
  measured_accuracy: "Accuracy, measured on the checks",
  estimated_proportions: "Estimated proportions",
};

export const METHODS = { auto: "automatic", mean_map: "mean map" };
export const LONG_FORM = "A line for each label";

// Advice that is carried out differently here than over HTTP.
const REWRITES = [
  [/set `unmatched` to skip/g, "tick `unmatched`"],
  [/set `label_column` and `value_column`/g, `choose “${LONG_FORM}”`],
  [/add a `bag_column`/g, "tick more of the `bag_column`"],
  [/`unit` to percent or count|`unit` to count or percent/g, "`unit` to counts or percentages"],
  [/`unit` to count\b/g, "`unit` to counts"],
  [/`unit` to percent\b/g, "`unit` to percentages"],
  [/to dmy or mdy/g, "to day first or month first"],
  [/, as in charset=/g, ", such as "],
  [/Set Content-Type to what it is/g, "Set `format` to what it is"],
  [/Set Content-Type to .*/g, "Choose another file, or set `format`."],
  [/Send (it|one message) as (application\/mbox|message\/rfc822)/g, "Set `format` to what it is"],
  [/in the fit option `columns`/g, "in `columns` when you fit"],
  [/state the range `.*:0\.\.1`, and name the other label with `rest`/g, "say that its proportions are unknown"],
  [/add up to ([\d.]+), not 1\b/g, (_, total) => `add up to ${+(100 * total).toPrecision(6)}%, not 100%`],
  [/the proportion 1, or split a labelled table with `label_column`/g, "100%, or upload a table with each row's label in a column"],
  [/State a `prior` instead, or raise/g, "Score fewer, or raise"],
  [/`mean_map`/g, "the mean map"],
];

const rewritten = (message) => REWRITES.reduce((text, [pattern, words]) => text.replace(pattern, words), message);

/** Returns a message of the service with the screen's words in place of the API's. */
export function inScreenWords(message) {
  return rewritten(message).replace(/`([^`]+)`/g, (_, name) => `“${Object.hasOwn(TITLES, name) ? TITLES[name] : name}”`);
}

/** Returns the fields that a message of the service names. */
export const fieldsIn = (message) => [...rewritten(message).matchAll(/`(\w+)`/g)].map(([, name]) => name);
