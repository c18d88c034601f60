// Forms and buttons that call the service. Each shows that it is busy, and why it failed.

import { html, useRef, useState } from "../lib/html.js";
import { announce } from "../lib/navigation.js";
import { fieldsIn } from "../lib/wording.js";
import { Notice, failure } from "./notice.js";

/**
 * Runs `action` when submitted, and has `show` present its value. The outcome is shown only while
 * the `inputs` are the ones that it came from. `action` may report its progress, from 0 to 1.
 */
export function Form({ action, button, onCancel, inputs = [], show, children }) {
  const [outcome, setOutcome] = useState(null);
  const [progress, setProgress] = useState(null);
  const [isBusy, run] = useBusy();

  async function submit(form) {
    setOutcome(null);
    try {
      setOutcome({ inputs, value: await action(setProgress) });
    } catch (error) {
      setOutcome({ inputs, error });
      reveal(form, fieldsIn(error.message));
    }
    setProgress(null);
  }

  const { value, error } = outcome?.inputs.every((input, at) => input === inputs[at]) ? outcome : {};
  return html`
    <form class="stack" onSubmit=${(event) => (event.preventDefault(), run(() => submit(event.target)))}>
      ${children}
      ${error && html`<${Notice} ...${failure(error)} />`}
      <div class="row middle">
        <button class="primary" aria-disabled=${isBusy}>${button}</button>
        ${onCancel && html`<button type="button" onClick=${onCancel}>Cancel</button>`}
        ${isBusy && (progress ? html`<progress value=${progress} aria-label="Progress" />` : html`<progress aria-label="Working" />`)}
      </div>
    </form>
    ${show && html`<div class="stack live" aria-live="polite">${value && show(value)}</div>`}
  `;
}

/** Runs `action` when pressed. A failure is told at the top of the page. */
export function Button({ action, kind, label, children }) {
  const [isBusy, run] = useBusy();
  const press = () => run(action).catch((error) => announce(failure(error)));
  return html`<button type="button" class=${kind} aria-label=${label} aria-disabled=${isBusy} onClick=${press}>${children}</button>`;
}

// A busy button is not `disabled`, since it would then lose the focus.
function useBusy() {
  const [isBusy, setBusy] = useState(false);
  const isRunning = useRef(false);

  async function run(work) {
    if (isRunning.current) return;
    setBusy((isRunning.current = true));
    try {
      await work();
    } finally {
      setBusy((isRunning.current = false));
    }
  }

  return [isBusy, run];
}

// A field that a message names must be in sight.
function reveal(form, names) {
  for (const details of form.querySelectorAll("details")) {
    if (names.some((name) => details.querySelector(`[name="${name}"]`))) details.open = true;
  }
}
