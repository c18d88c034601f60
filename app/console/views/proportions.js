// Fields for one bag's proportions.

import { field, h, muted } from "../dom.js";

// `query()` gives them as the API takes them.
export function proportionsFields(labels, shares = null) {
  const rows = [];
  const list = h(".stack");

  function add(label = "") {
    const number = rows.length + 1;
    const value = shares ? +(100 * (shares[label] ?? 0)).toFixed(6) : null;
    const name = h("input", { value: label, maxlength: 200, "aria-label": `Label ${number}` });
    const share = h("input", { type: "number", min: 0, max: 100, step: "any", value, "aria-label": `Percent ${number}` });
    rows.push({ name, share });
    list.append(h(".row.pair", {}, field(number === 1 && "Label", name), field(number === 1 && "Percent", share)));
    return name;
  }

  function query() {
    const named = rows.map(({ name, share }) => [name.value.trim(), share.value]).filter((pair) => pair.some(Boolean));
    const open = named.filter(([, share]) => !share).map(([label]) => label);
    if (open.length === named.length) return {};
    if (open.length > 1) throw new Error("Only one label can take the rest. Give the others a percentage, even 0.");
    const proportion = named.filter(([, share]) => share).map(([label, share]) => `${label}:${share}%`);
    return { proportion, rest: open[0] };
  }

  [...labels, "", ""].slice(0, Math.max(labels.length, 2)).forEach((label) => add(label));
  const more = h("button.quiet", { type: "button", onclick: () => add().focus() }, "Add a label");
  const hint = muted("A label without a percentage takes the rest. Give none if you do not know them.");
  return { element: h("fieldset.stack", {}, h("legend", {}, "Proportions"), list, more, hint), query };
}
