// One version: its fit as it runs, and then its report or why it failed.

import { call, modelPath, send } from "../api.js";
import { action, card, fill, h, link, muted, notice, result, save } from "../dom.js";
import { refresh } from "../navigation.js";
import { crosstabCards } from "./crosstabs.js";
import { reportCards } from "./report.js";
import { activateButton, statusBadge } from "./versions.js";

const isUnderWay = ({ status }) => status === "queued" || status === "running";

export async function versionView(model, number) {
  const path = `${modelPath(model.name)}/versions/${number}`;
  const [version, output] = [await call("GET", path), result()];
  const button = (text, work) => h("button", { onclick: action(output, work) }, text);
  const exported = async () => save(await (await send("GET", `${path}/export`)).blob(), `${model.name}-${number}.meanmap`);
  const buttons = [
    activateButton(model, version, output),
    version.status === "ready" && button("Export", exported),
    isUnderWay(version) && button("Cancel the fit", () => send("POST", `${path}/cancel`).then(refresh)),
  ];
  const title = h("h2", {}, `Version ${number} `, !isUnderWay(version) && statusBadge(version));
  const head = [h(".row.spread", {}, title, h(".row", {}, buttons)), output];
  const heldBack = version.held_back && !version.active && notice(`This version was held back. ${version.held_back.detail}`, "warn");
  const embedder = version.report?.embedding;
  if (embedder) head.push(muted(`Embedding: ${embedder.name}, revision ${embedder.revision}`));
  if (version.report) return [head, heldBack, await crosstabCards(path, version), reportCards(version)];
  if (isUnderWay(version)) return [head, watched(path, version)];
  const reason = version.error?.detail ?? "The fit was cancelled.";
  return [head, notice(reason, version.status === "failed" ? "bad" : "warn"), link(`#/${model.name}/bags`, "Back to the bags")];
}

function watched(path, first) {
  const bar = h("progress", { value: first.progress, "aria-label": "Progress of the fit" });
  const [stage, trouble] = [muted(first.stage), result()];

  async function look() {
    try {
      const version = await call("GET", path, { query: { wait: 0.5 } });
      if (!bar.isConnected) return;
      if (!isUnderWay(version)) return refresh();
      [bar.value, stage.textContent] = [version.progress, version.stage];
      if (version.status === "queued") await call("GET", "health/workers");
      fill(trouble);
    } catch (error) {
      fill(trouble, notice(error.message, "warn"));
    }
    if (bar.isConnected) setTimeout(look, 300);
  }

  setTimeout(look, 300);
  return card("Fitting", bar, stage, trouble);
}
