// What all uploads share: the name of a new model, and where the user goes afterwards.

import { call, find, modelPath } from "../lib/api.js";
import { html, useRef, useState } from "../lib/html.js";
import { go, modelAddress } from "../lib/navigation.js";
import { Form } from "../ui/actions.js";
import { NameInput } from "../ui/fields.js";
import { done, warning, warnings } from "../ui/notice.js";

/** Throws if a model has this name, unless it is the one that was made at `ownTime`. */
export async function checkNameIsFree(name, ownTime) {
  const found = await find(modelPath(name));
  if (found && found.created_at !== ownTime) {
    throw new Error(`There is a model named “${name}” already, and it was left as it is. Choose another name, or open that model to add to it.`);
  }
}

/**
 * `upload(name)` resolves to a `summary` and the service's `notes`, or to nothing if the user backed
 * out. `model` is null for a new one. With the options of a `fit`, that follows at once.
 */
export function UploadForm({ model, upload, fit, inputs, children }) {
  const [name, setName] = useState(model?.name ?? "");
  const ownTime = useRef();

  // An upload of several files may fail halfway, and the next try takes over what it left.
  async function start() {
    await checkNameIsFree(name, ownTime.current);
    return upload(name).catch(async (error) => {
      ownTime.current = (await find(modelPath(name)))?.created_at;
      throw error;
    });
  }

  async function action() {
    const uploaded = await (model ? upload(name) : start());
    if (!uploaded) return;
    const notices = [done(uploaded.summary), ...warnings(uploaded.notes)];
    if (!fit) return go(modelAddress(name), notices);
    await call("POST", `${modelPath(name)}/fit`, { json: fit }).then(
      ({ version }) => go(modelAddress(name, `versions/${version}`), notices),
      (error) => go(modelAddress(name, "fit"), notices, warning(`The fit did not start. ${error.message}`)),
    );
  }

  return html`
    <${Form} action=${action} button=${fit ? "Upload and fit" : "Upload"} inputs=${inputs}>
      ${!model && html`<div class="fields"><${NameInput} label="Model name" value=${name} onChange=${setName} /></div>`}
      ${children}
    <//>
  `;
}
