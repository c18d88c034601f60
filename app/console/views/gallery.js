// Images with their scores, the likeliest of one label first.

import { call } from "../api.js";
import { colour, range } from "../charts.js";
import { action, count, field, fill, h, muted, percent, readingNotes, result, select } from "../dom.js";
import { dropZone } from "../files.js";
import { unzipper } from "../zip.js";

const PAGE = 24;
const SIDE = 320; // pixels of a thumbnail's width

export function scoredImages({ model, labels, report }) {
  const [images, output] = [dropZone("Images to score", { kind: "image" }), result()];
  const onsubmit = action(output, async () => {
    const sent = images.request();
    const { predictions, notes } = await call("POST", "predict", { ...sent, query: { model, id_column: "name" } });
    const contents = sent.type === "application/zip" ? await unzipper(sent.body) : async () => sent.body;
    const named = predictions.map((prediction) => ({ ...prediction, id: prediction.id ?? sent.body.name }));
    // People look for the rarest label.
    const byRarity = labels.toSorted((one, other) => report.prior[one] - report.prior[other]);
    return [readingNotes(notes), gallery(labels, byRarity, named, contents)];
  });
  return h("form.stack", { onsubmit }, images.element, h("button.primary", {}, "Predict"), output);
}

function gallery(labels, choices, predictions, contents) {
  const [grid, label] = [h(".gallery"), select(choices.map((name) => [name]), { onchange: sort })];
  const more = h("button", { type: "button", onclick: showMore }, "Show more");

  function sort() {
    predictions.sort((one, other) => other.probabilities[label.value] - one.probabilities[label.value]);
    fill(grid);
    showMore();
  }

  function showMore() {
    grid.append(...predictions.slice(grid.childElementCount, grid.childElementCount + PAGE).map(tile));
    more.hidden = grid.childElementCount === predictions.length;
  }

  function tile({ id, probabilities }) {
    const score = probabilities[label.value];
    const caption = h("figcaption", {}, h("strong", {}, `${percent(score)} ${label.value}`), h("", {}, id));
    return h("figure", {}, thumbnail(id, contents(id)), range(0, score, colour(labels, label.value)), caption);
  }

  sort();
  return [h(".row.spread", {}, field("Sort by the probability of", label), muted(count(predictions.length, "image"))), grid, more];
}

// A canvas needs no URL, which the page's policy would have to allow, and keeps no more than it shows.
function thumbnail(name, contents) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  contents
    .then((blob) => createImageBitmap(blob, { resizeWidth: SIDE, resizeQuality: "medium" }))
    .then((bitmap) => {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    })
    .catch(() => canvas.replaceWith(muted("No thumbnail")));
  return canvas;
}
