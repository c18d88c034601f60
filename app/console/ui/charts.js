// Bars and plots. None stands without its figures, in words beside it or in a table below.

import { percent } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Details } from "./layout.js";

const COLOURS = ["#2f6fd0", "#d97d0d", "#2a9d78", "#c4508f", "#7a5fd0", "#3a9fc9", "#a8552b", "#8a9a2b"];
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const MAX_NAMED_LABELS = 8;
const HALF_NAME = 7; // characters
const LINE_HEIGHT = 0.075; // of a plot's height

export function colour(labels, label) {
  const at = labels.indexOf(label);
  return at < 0 ? "#8892a0" : (COLOURS[at] ?? `hsl(${(at * 137) % 360} 50% 55%)`);
}

/** Each of the `entries` is a text and its colour. */
export function Legend({ entries }) {
  return html`<div class="legend">${entries.map(([text, background]) => html`<span><i style=${{ background }} />${text}</span>`)}</div>`;
}

/** Shows shares that add up to 1 as one bar, and names the largest. */
export function Shares({ labels, shares, format = percent }) {
  const parts = Object.keys(shares).filter((label) => shares[label] > 0).sort();
  const named = parts.toSorted((one, other) => shares[other] - shares[one]).slice(0, MAX_NAMED_LABELS);
  const entries = parts.filter((label) => named.includes(label)).map((label) => [`${label}: ${format(shares[label])}`, colour(labels, label)]);
  if (parts.length > named.length) entries.push([`and ${parts.length - named.length} more`, "none"]);
  const piece = (label) => html`<span style=${{ width: position(shares[label]), background: colour(labels, label) }} />`;
  return html`<div class="chart"><div class="shares">${parts.map(piece)}</div><${Legend} entries=${entries} /></div>`;
}

/** Shows `spans`, each a start, an end and a colour, on a track from 0 to 1, and marks a `point`. */
export function Track({ spans, point }) {
  return html`
    <div class="chart track">
      ${spans.map(([low, high, background]) => html`<span style=${{ left: position(low), width: position(high - low), background }} />`)}
      ${point != null && html`<span class="point" style=${{ left: `calc(${position(point)} - ${2 * point}px)` }} />`}
    </div>
  `;
}

/**
 * Plots `series` of `points` with an `x`, a `y` and perhaps a `name`, on axes from 0 to 1. A `guide`
 * is a dashed line between two `ends`. Its children are the figures, as a table.
 */
export function Plot({ xTitle, yTitle, series, guide, children }) {
  const line = (from, to, attributes) => html`<line x1=${across(from)} y1=${up(from)} x2=${across(to)} y2=${up(to)} ...${attributes} />`;
  const tick = (value) => html`
    ${line({ x: 0, y: value }, { x: 1, y: value }, { class: "grid" })}
    <text x="-8" y=${up({ y: value })} dy="4" text-anchor="end">${percent(value, 0)}</text>
    <text x=${across({ x: value })} y="100%" dy="20" text-anchor="middle">${percent(value, 0)}</text>
  `;
  const drawn = ({ points, colour, isJoined }) => html`
    ${isJoined && points.slice(1).map((point, at) => line(points[at], point, { stroke: colour, "stroke-width": 2 }))}
    ${points.map((point) => html`<circle class=${point.name && "named"} cx=${across(point)} cy=${up(point)} r=${point.name ? 5 : 3.5} fill=${colour} />`)}
  `;
  const name = (point) => html`
    ${line(point, point.end, { class: "leader" })}
    <text class="name" x=${across(point.end)} y=${up(point.end)} dy="4" text-anchor=${point.x > 0.5 ? "end" : "start"}>${shortened(point.name)}</text>
  `;
  // Positions are percentages and nothing is scaled, so text keeps its size on a phone.
  return html`
    <figure class="plot">
      <p class="axis">${yTitle}</p>
      <svg role="img" aria-label="${yTitle}, by ${xTitle.toLowerCase()}. The figures follow as a table.">
        ${TICKS.map(tick)}${line(...guide.ends, { class: "guide" })}${series.map(drawn)}
        ${setApart(series.flatMap(({ points }) => points).filter((point) => point.name)).map(name)}
      </svg>
      <p class="axis across">${xTitle}</p>
      <${Legend} entries=${[...series.map(({ title, colour }) => [title, colour]), [guide.title, "var(--dashes)"]]} />
    </figure>
    <${Details} title="The plot's figures">${children}<//>
  `;
}

// A name stands at the `end` of a short line, which is bent until it is clear of the names above.
function setApart(points) {
  const placed = [];
  for (const point of points.toSorted((one, other) => other.y - one.y)) {
    const y = Math.min(1, point.y + 2 * LINE_HEIGHT, ...placed.map(({ end }) => end.y - LINE_HEIGHT));
    placed.push({ ...point, end: { x: point.x + (point.x > 0.5 ? -0.04 : 0.04), y } });
  }
  return placed;
}

const shortened = (name) => (name.length > 2 * HALF_NAME ? `${name.slice(0, HALF_NAME - 1)}…${name.slice(-HALF_NAME)}` : name);
const position = (share) => percent(share, 2);
const across = ({ x }) => position(x);
const up = ({ y }) => position(1 - y);
