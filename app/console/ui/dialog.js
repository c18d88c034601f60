// Modal dialogs. The browser keeps the focus inside one, and gives it back afterwards.

import { html, render } from "../lib/html.js";

/** Shows `content(close)`, and resolves to what is passed to `close`, or to nothing on Escape. */
export function openDialog(title, content) {
  return new Promise((resolve) => {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    let answer;
    const close = (value) => {
      answer = value;
      dialog.close();
    };
    dialog.ariaLabel = title;
    dialog.onclose = () => {
      render(null, dialog);
      dialog.remove();
      resolve(answer);
    };
    render(html`<div class="stack"><h2>${title}</h2>${content(close)}</div>`, dialog);
    dialog.showModal();
  });
}

/** Says what will be lost, a sentence to a line, and resolves to whether the user accepts that. */
export function confirmLoss(question, losses, verb) {
  return openDialog(
    question,
    (close) => html`
      <ul>${losses.filter(Boolean).map((loss) => html`<li>${loss}</li>`)}</ul>
      <div class="row">
        <button autofocus onClick=${() => close(false)}>Cancel</button>
        <button class="danger" onClick=${() => close(true)}>${verb}</button>
      </div>
    `,
  );
}
