// Adds a version from its exported file, to a new model or to one that exists.

import { call, modelPath } from "../lib/api.js";
import { html } from "../lib/html.js";
import { go, modelAddress } from "../lib/navigation.js";
import { Form } from "../ui/actions.js";
import { DropZone } from "../ui/drop-zone.js";
import { Checkbox, NameInput, useFields } from "../ui/fields.js";
import { done } from "../ui/notice.js";
import { checkNameIsFree } from "./upload-form.js";

export function Import({ model }) {
  const [{ name, file, activate }, field] = useFields({ name: model?.name ?? "", file: null, activate: !model?.active_version });

  async function action() {
    if (!model) await checkNameIsFree(name);
    const request = { body: file, files: [file], type: "application/octet-stream", query: { activate: String(activate) } };
    const { version } = await call("POST", `${modelPath(name)}/import`, request);
    go(modelAddress(name, `versions/${version}`), done(`Imported “${file.name}” as version ${version}.`));
  }

  return html`
    <${Form} action=${action} button="Import">
      ${!model && html`<div class="fields"><${NameInput} ...${field("name")} label="Model name" /></div>`}
      <${DropZone} label="The exported version" wanted="a .meanmap file" required chosen=${file?.name} onChoose=${([one]) => field("file").onChange(one)} />
      ${model && html`<${Checkbox} ...${field("activate")} label="Make it the active version" />`}
    <//>
  `;
}
