// Scored images as thumbnails.

import { ZIP } from "../lib/formats.js";
import { html, useEffect, useMemo, useRef, useState } from "../lib/html.js";
import { unzipper } from "../lib/zip.js";
import { usePaging } from "../ui/paging.js";

const PAGE = 24;
const WIDTH = 320; // pixels

export function Gallery({ source, predictions, caption }) {
  const [shown, grid, more] = usePaging(predictions, PAGE);
  const reader = useMemo(async () => (source.type === ZIP ? unzipper(source.body) : () => source.body), [source]);
  const tile = (one) => {
    const name = one.id ?? source.name;
    return html`<figure key=${one.line}><${Thumbnail} name=${name} reader=${reader} /><figcaption>${caption(one)}<p class="hint">${name}</p></figcaption></figure>`;
  };
  return html`<div class="gallery" ref=${grid}>${shown.map(tile)}</div>${more}`;
}

// A canvas needs no URL, which the page's policy would have to allow, and keeps no more than it shows.
function Thumbnail({ name, reader }) {
  const [canvas, [hasFailed, setFailed]] = [useRef(), useState(false)];

  async function draw(element) {
    const read = await reader;
    const bitmap = await createImageBitmap(await read(name), { resizeWidth: WIDTH, resizeQuality: "medium" });
    [element.width, element.height] = [bitmap.width, bitmap.height];
    element.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  }

  useEffect(() => void draw(canvas.current).catch(() => setFailed(true)), []);
  return hasFailed ? html`<p class="muted">No thumbnail</p>` : html`<canvas ref=${canvas} role="img" aria-label=${name} />`;
}
