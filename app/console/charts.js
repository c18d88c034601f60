// Bars and plots. Each also says its numbers in words, for those who cannot see its colours.

import { h, percent } from "./dom.js";

const COLOURS = ["#2f6fd0", "#e08a1e", "#2a9d78", "#c4508f", "#7a5fd0", "#4fb0d9", "#a8552b", "#8a9a2b"];
const MOST_NAMED = 8;

export function colour(labels, label) {
  const index = labels.indexOf(label);
  return index < 0 ? "#8892a0" : (COLOURS[index] ?? `hsl(${(index * 137) % 360} 50% 55%)`);
}

export const legend = (entries) =>
  h(".legend", {}, entries.map(([text, background]) => h("span", {}, h("i", { style: { background } }), text)));

export function stacked(labels, shares) {
  const parts = labels.filter((label) => shares[label] > 0);
  const named = (label) => `${label}: ${percent(shares[label])}`;
  const piece = (label) =>
    h("span", { title: named(label), style: { width: percent(shares[label], 3), background: colour(labels, label) } });
  const largest = parts.toSorted((a, b) => shares[b] - shares[a]).slice(0, MOST_NAMED);
  return [
    h(".stacked", {}, parts.map(piece)),
    legend(parts.filter((label) => largest.includes(label)).map((label) => [named(label), colour(labels, label)])),
  ];
}

// A span of a track that runs from 0 to 1, with a mark at `point` if there is one.
export function range(low, high, background, point) {
  const style = { left: percent(low, 2), width: percent(high - low, 2), background };
  const mark = point != null && h("span", { style: { left: `calc(${percent(point, 2)} - 1px)`, background: "var(--ink)" } });
  return h(".track", {}, h("span", { style }), mark);
}

// Both axes run from 0 to 1. A series has `points` of [x, y, title], and is a line if `joined`.
export function plot({ x, y, series, diagonal }) {
  const [width, height, left, bottom, margin] = [440, 270, 56, 42, 18];
  const across = (value) => left + value * (width - left - margin);
  const up = (value) => height - bottom - value * (height - bottom - margin / 2);
  const line = (x1, y1, x2, y2) => h("svg:line", { x1: across(x1), y1: up(y1), x2: across(x2), y2: up(y2) });
  const text = (words, attributes) => h("svg:text", { "text-anchor": "middle", ...attributes }, words);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((tick) => [
    line(0, tick, 1, tick),
    text(percent(tick, 0), { x: left - 6, y: up(tick) + 4, "text-anchor": "end" }),
    text(percent(tick, 0), { x: across(tick), y: up(0) + 18 }),
  ]);
  const drawn = series.map(({ points, colour, joined }) => [
    joined &&
      h("svg:polyline", { points: points.map(([a, b]) => [across(a), up(b)]).join(" "), fill: "none", stroke: colour, "stroke-width": 2 }),
    points.map(([a, b, title]) =>
      h("svg:circle", { cx: across(a), cy: up(b), r: 3.5, fill: colour, opacity: 0.75 }, h("svg:title", {}, title)),
    ),
  ]);
  const picture = h(
    "svg:svg.plot",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${y}, by ${x}` },
    grid,
    diagonal && line(0, 0, 1, 1),
    drawn,
    text(x, { x: across(0.5), y: height - 4 }),
    text(y, { transform: `translate(11 ${up(0.5)}) rotate(-90)` }),
  );
  return h("figure", {}, picture, legend(series.map(({ name, colour }) => [name, colour])));
}
