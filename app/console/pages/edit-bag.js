// Changes a bag's proportions or its role, and keeps its rows.

import { bagPath, call, send } from "../lib/api.js";
import { proportionsInWords } from "../lib/format.js";
import { html } from "../lib/html.js";
import { announce } from "../lib/navigation.js";
import { Form } from "../ui/actions.js";
import { confirmLoss, openDialog } from "../ui/dialog.js";
import { useFields } from "../ui/fields.js";
import { done } from "../ui/notice.js";
import { StatementFields, statementDefaults, statementQuery } from "../uploads/statement.js";

export async function editBag(model, name) {
  const path = bagPath(model.name, name);
  const bag = await call("GET", path);
  const form = (close) => html`<${EditForm} path=${path} bag=${bag} labels=${model.labels} close=${close} />`;
  if (await openDialog(`Edit “${name}”`, form)) announce(done(`Saved “${name}”.`));
}

function EditForm({ path, bag, labels, close }) {
  const before = statementDefaults(labels, bag);
  const [values, field] = useFields(before);

  async function save() {
    const isUnchanged = JSON.stringify([values.known, values.shares]) === JSON.stringify([before.known, before.shares]);
    const stated = isUnchanged ? {} : statementQuery(values);
    const removes = values.known === "nothing" && bag.proportions;
    const losses = [
      removes && `This erases its proportions: ${proportionsInWords(bag.proportions)}.`,
      !isUnchanged && bag.counts && `This erases its counts: ${Object.entries(bag.counts).map((pair) => pair.join(" ")).join(", ")}.`,
    ];
    if (losses.some(Boolean) && !(await confirmLoss(`Change “${bag.name}”?`, losses, "Change"))) return;
    await send("PATCH", path, { query: { ...stated, role: values.role }, json: removes && { proportions: null } });
    close(true);
  }

  return html`<${Form} action=${save} button="Save" onCancel=${() => close(false)}><${StatementFields} values=${values} field=${field} labels=${labels} /><//>`;
}
