// Fields for one bag's proportions and role.

import { choice, field, h, muted, select } from "../dom.js";

const ROLES = [
  ["train", "typical rows, to learn from"],
  ["feedback", "corrections, of one label"],
  ["check", "checks, of one label"],
];

// `query()` gives the proportions as the API takes them, and `role.value` the role.
export function proportionsFields(labels, bag = null) {
  const rows = [];
  const list = h(".stack");
  const role = select(ROLES);
  role.value = bag?.role ?? "train";
  const unknown = choice("The shares of these labels are unknown: estimate them", { type: "checkbox", onchange: toggle });

  function add(label = "") {
    const number = rows.length + 1;
    const ends = bag?.proportions ? [bag.proportions[label] ?? 0].flat().map((end) => +(100 * end).toFixed(6)) : [];
    const name = h("input", { value: label, maxlength: 200, "aria-label": `Label ${number}` });
    const [share, upper] = ["Percent", "Up to"].map((title, end) =>
      h("input", { type: "number", min: 0, max: 100, step: "any", value: ends[end], "aria-label": `${title} ${number}` }),
    );
    rows.push({ name, share, upper });
    const titled = (title, control) => field(number === 1 && title, control);
    list.append(h(".row.pair", {}, titled("Label", name), titled("Percent", share), titled("Up to", upper)));
    toggle();
    return name;
  }

  function toggle() {
    for (const { share, upper } of rows) share.disabled = upper.disabled = unknown.control.checked;
  }

  function stated({ name, share, upper }) {
    const label = name.value.trim();
    if (unknown.control.checked) return [label, label && "0..100"];
    return [label, upper.value ? `${share.value || 0}..${upper.value}` : share.value];
  }

  function query() {
    const named = rows.map(stated).filter((pair) => pair.some(Boolean));
    if (unknown.control.checked && named.length < 2) throw new Error("Name the labels that the bag may hold: two or more.");
    const open = named.filter(([, share]) => !share).map(([label]) => label);
    if (open.length === named.length) return {};
    if (open.length > 1) throw new Error("Only one label can take the rest. Give the others a percentage, even 0.");
    const proportion = named.filter(([, share]) => share).map(([label, share]) => `${label}:${share}%`);
    return { proportion, rest: open[0] };
  }

  const known = [...new Set([...labels, ...Object.keys(bag?.proportions ?? {})])];
  [...known, "", ""].slice(0, Math.max(known.length, 2)).forEach((label) => add(label));
  const more = h("button.quiet", { type: "button", onclick: () => add().focus() }, "Add a label");
  const hint = muted("A label without a percentage takes the rest. “Up to” makes a range. A bag with none serves only as a target.");
  const fields = h("fieldset.stack", {}, h("legend", {}, "Proportions"), list, more, unknown, hint);
  return { element: [fields, h(".row", {}, field("The rows are", role))], query, role };
}
