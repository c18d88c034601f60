// The keys that open the service, and what each may do.

import { all, call, keyPath, send } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { html } from "../lib/html.js";
import { announce, refresh } from "../lib/navigation.js";
import { Button, Form } from "../ui/actions.js";
import { confirmLoss } from "../ui/dialog.js";
import { Input, NameInput, Select, useFields } from "../ui/fields.js";
import { keepKey, storedKey } from "../ui/key.js";
import { Card, Hint, Title, unseen } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Notice, done } from "../ui/notice.js";
import { Table } from "../ui/table.js";

const ROLES = {
  admin: "It may do everything, and opens this console.",
  predict: "It may ask for predictions and proportions.",
  feedback: "It may add corrections, and take them back.",
  metrics: "It may read the metrics.",
};

export function KeysPage() {
  const show = (keys) => html`
    <${Card}>
      ${keys.length > 0
        ? html`<${Table} records label="Keys" headings=${["Name", "Role", "Models", "Made", unseen("Actions")]} items=${keys} row=${row} />`
        : html`<p>No key has been made here.</p>`}
      <${Hint}>${storedKey() ? "Keys that are set in the server's environment are not listed." : "This service asks for no key yet."}<//>
    <//>
    <${Card} title="Make a key"><${NewKey} /><//>
  `;
  return html`<${Title} text="Keys" /><${Loaded} load=${() => all("keys")} show=${show} />`;
}

function row({ name, role, models, created_at }) {
  async function revoke() {
    const losses = [`Whatever uses this ${role} key is refused within seconds. It cannot be brought back.`];
    if (!(await confirmLoss(`Revoke the key “${name}”?`, losses, "Revoke"))) return;
    await send("DELETE", keyPath(name));
    announce(done(`Revoked the key “${name}”.`));
  }

  const button = html`<div class="actions"><${Button} kind="quiet" action=${revoke} label="Revoke ${name}">Revoke<//></div>`;
  return [name, role, models.includes("*") ? "all" : models.join(", "), moment(created_at), button];
}

function NewKey() {
  const [{ name, role, models }, field] = useFields({ name: "", role: storedKey() ? "predict" : "admin", models: "*" });

  async function make() {
    const isFirst = !storedKey();
    const losses = ["From now on every caller needs a key, such as the command line and any mail server.", "The console will use this one."];
    if (isFirst && !(await confirmLoss("Make the first key?", losses, "Make it"))) return;
    const made = await call("POST", "keys", { json: { name, role, models: models.split(/[\s,]+/).filter(Boolean) } });
    if (isFirst) keepKey(made.key);
    refresh();
    return made;
  }

  const show = (made) => html`
    <${Notice} tone="warn" text="Copy the key “${made.name}” now. It is not stored, and is never shown again." />
    <${Input} label="The new key" readonly value=${made.key} onFocus=${({ target }) => target.select()} />
  `;
  return html`
    <${Form} action=${make} button="Make the key" show=${show}>
      <div class="fields">
        <${NameInput} ...${field("name")} label="Name" />
        <${Select} ...${field("role")} options=${Object.keys(ROLES)} hint=${ROLES[role]} />
        <${Input} ...${field("models")} label="Models" required pattern="[A-Za-z0-9._*, \\-]+" hint="Names or patterns, such as spam, mail-*. A * alone means all." />
      </div>
    <//>
  `;
}
