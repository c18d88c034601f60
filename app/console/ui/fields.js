// The fields of forms. Each takes a `label`, a `value` and `onChange`, and may take a `hint`.

import { html, useId, useState } from "../lib/html.js";
import { TITLES } from "../lib/wording.js";

/**
 * Returns the fields' values, and a function that gives one field's properties. A value follows
 * its default until the user edits it. The edits are dropped if the `subject` changes.
 */
export function useFields(defaults, subject = "") {
  const [state, setState] = useState({ subject, edits: {} });
  const editsOf = (kept) => (kept.subject === subject ? kept.edits : {});
  const values = { ...defaults, ...editsOf(state) };
  const field = (name) => ({
    name,
    label: TITLES[name],
    value: values[name],
    onChange: (value) => setState((kept) => ({ subject, edits: { ...editsOf(kept), [name]: value } })),
  });
  return [values, field];
}

export function Input({ label, hint, warning, onChange, suggestions, rows, ...attributes }) {
  const list = useId();
  const control = (shared) => html`
    <${rows ? "textarea" : "input"} ...${shared} ...${attributes} rows=${rows} list=${suggestions && list} autocomplete="off"
      onInput=${({ target }) => onChange(target.value)} />
    ${suggestions && html`<datalist id=${list}>${suggestions.map((text) => html`<option value=${text} />`)}</datalist>`}
  `;
  return html`<${Field} label=${label} hint=${hint} warning=${warning} isWide=${rows} control=${control} />`;
}

/** Takes the name of a model or a key. */
export function NameInput(properties) {
  const rule = "Letters, digits, dots, dashes and underscores";
  return html`<${Input} required pattern="[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}" title=${rule} hint="Letters, digits, and . - _" ...${properties} />`;
}

export const PercentInput = (properties) => html`<${Input} type="number" min="0" max="100" step="any" ...${properties} />`;

/** Each of the `options` is a text, or a value and its text. `none` is the text of an empty choice. */
export function Select({ label, hint, onChange, options, none, ...attributes }) {
  const choices = [...(none ? [["", none]] : []), ...options.map(asPair)];
  const control = (shared) => html`
    <select ...${shared} ...${attributes} onChange=${({ target }) => onChange(target.value)}>
      ${choices.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  `;
  return html`<${Field} label=${label} hint=${hint} control=${control} />`;
}

export function Checkbox({ name, label, value, onChange }) {
  const toggle = ({ target }) => onChange(target.checked);
  return html`<label class="choice"><input type="checkbox" name=${name} checked=${value} onChange=${toggle} />${label}</label>`;
}

/** Its value is the list of the `options` that are ticked. */
export function Checkboxes({ name, label, hint, value, onChange, options }) {
  const box = (option) => {
    const toggle = (isTicked) => onChange(options.filter((one) => (one === option ? isTicked : value.includes(one))));
    return html`<${Checkbox} key=${option} name=${name} label=${option} value=${value.includes(option)} onChange=${toggle} />`;
  };
  return html`<${Group} label=${label} hint=${hint}><div class="row choices">${options.map(box)}</div><//>`;
}

export function Radios({ label, hint, value, onChange, options }) {
  const name = useId();
  const radio = ([one, text]) => html`
    <label class="choice" key=${one}><input type="radio" name=${name} required checked=${one === value} onChange=${() => onChange(one)} />${text}</label>
  `;
  return html`<${Group} label=${label} hint=${hint}><div class="row choices">${options.map(radio)}</div><//>`;
}

export function Group({ label, hint, children }) {
  return html`<fieldset><legend>${label}</legend>${hint && html`<p class="hint">${hint}</p>`}${children}</fieldset>`;
}

/** Edits a list. `item(value, onChange, number)` gives one member's fields, and `blank` is a new one. */
export function List({ value, onChange, item, blank, noun }) {
  const id = useId();
  // The button that was pressed may be gone, so the focus moves on once the list is drawn.
  const change = (members, selector) => {
    onChange(members);
    requestAnimationFrame(() => document.getElementById(id)?.querySelector(selector)?.focus());
  };
  const member = (one, at) => html`
    <div class="row member">
      ${item(one, (edited) => onChange(value.with(at, edited)), at + 1)}
      <button type="button" class="quiet" aria-label="Remove ${noun} ${at + 1}" onClick=${() => change(value.toSpliced(at, 1), ":scope > button")}>Remove</button>
    </div>
  `;
  return html`
    <div class="stack tight" id=${id}>
      ${value.map(member)}
      <button type="button" class="quiet" onClick=${() => change([...value, blank], ".member:last-of-type :is(input, select)")}>Add a ${noun}</button>
    </div>
  `;
}

function Field({ label, hint, warning, isWide, control }) {
  const id = useId();
  return html`
    <div class="field ${isWide ? "wide" : ""}">
      <label for=${id}>${label}</label>
      ${control({ id, "aria-describedby": `${id}-hint` })}
      <p id="${id}-hint" class="hint ${warning ? "warn" : ""}" aria-live="polite">${warning || hint}</p>
    </div>
  `;
}

const asPair = (option) => (Array.isArray(option) ? option : [option, option]);
