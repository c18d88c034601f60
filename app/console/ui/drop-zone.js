// A place to drop files, or to choose them.

import { html, useRef, useState } from "../lib/html.js";

/** `wanted` says what it takes, and `chosen` names what it has. */
export function DropZone({ label, hint, wanted, chosen, required, multiple, takesFolder, onChoose }) {
  const [isOver, setOver] = useState(false);
  const folder = useRef();

  function choose({ target }) {
    const files = [...target.files];
    target.value = ""; // or choosing the same file again, once it is mended, would go unnoticed
    if (files.length) onChoose(files);
  }

  return html`
    <label class="drop ${isOver ? "over" : ""} ${chosen ? "filled" : ""}">
      <input type="file" aria-label=${label} aria-description=${chosen ?? hint} required=${required && !chosen} multiple=${multiple} onChange=${choose}
        onDragEnter=${() => setOver(true)} onDragLeave=${() => setOver(false)} onDrop=${() => setOver(false)} />
      <strong>${label}</strong>
      ${(chosen ?? hint) && html`<span>${chosen ?? hint}</span>`}
      <span class="hint">${chosen ? "Drop or choose another in its place" : `Drop or choose ${wanted}`}</span>
    </label>
    ${takesFolder && html`
      <input type="file" webkitdirectory hidden ref=${folder} onChange=${choose} />
      <button type="button" class="quiet" aria-label="Choose a folder of images: ${label}" onClick=${() => folder.current.click()}>Choose a folder of images</button>
    `}
  `;
}
