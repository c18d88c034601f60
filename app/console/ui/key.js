// The key that the console sends, which lasts until the tab closes.

import { html } from "../lib/html.js";
import { refresh } from "../lib/navigation.js";
import { openDialog } from "./dialog.js";

// Several services may share one host, each under its own prefix.
const SLOT = `key for ${new URL(document.baseURI).pathname}`;
let asking = null;

export const storedKey = () => sessionStorage.getItem(SLOT);
export const keepKey = (key) => sessionStorage.setItem(SLOT, key);

export function forgetKey() {
  sessionStorage.removeItem(SLOT);
  location.reload();
}

/** Resolves to whether the user gave a key. Requests that fail together share one dialog. */
export function askForKey(reason) {
  return (asking ??= openDialog("Sign in", (close) => html`<${KeyForm} reason=${reason} close=${close} />`).finally(() => (asking = null)));
}

function KeyForm({ reason, close }) {
  function keep(event) {
    event.preventDefault();
    keepKey(event.target.elements.key.value.trim());
    close(true);
    refresh();
  }

  return html`
    <form class="stack" onSubmit=${keep}>
      <p>${reason}</p>
      <label class="field">Admin key<input name="key" type="password" required pattern="[ -~]+" /></label>
      <p class="muted">It is kept until you close this tab.</p>
      <div class="row">
        <button class="primary">Continue</button>
        <button type="button" onClick=${() => close(false)}>Cancel</button>
      </div>
    </form>
  `;
}
