// Chooses the view by the address: #/, or #/MODEL/TAB, or #/MODEL/versions/NUMBER.

import { call, modelPath } from "./api.js";
import { badge, fill, h, notice } from "./dom.js";
import { go } from "./navigation.js";
import { bagsView } from "./views/bags.js";
import { modelsView } from "./views/models.js";
import { predictView } from "./views/predict.js";
import { versionView } from "./views/version.js";
import { versionsView } from "./views/versions.js";

const TABS = { bags: ["Bags", bagsView], versions: ["Versions", versionsView], predict: ["Predict", predictView] };
const main = document.querySelector("main");
let latest = 0;

async function view() {
  const [name, given, number] = location.hash.slice(2).split("/");
  document.title = name ? `${name} · meanmap` : "meanmap";
  if (!name) return modelsView();
  const tab = Object.hasOwn(TABS, given) ? given : "bags";
  const model = await call("GET", modelPath(name));
  const tabs = Object.entries(TABS).map(([key, [title]]) =>
    h("a", { href: `#/${name}/${key}`, "aria-current": key === tab && "page" }, title),
  );
  const state = model.active_version ? badge(`version ${model.active_version} is active`, "good") : badge("no active version");
  return [
    h(".row.spread", {}, h("h1", {}, model.name), state),
    h("nav", {}, tabs),
    await (number ? versionView(model, Number(number)) : TABS[tab][1](model)),
  ];
}

async function show() {
  const turn = ++latest;
  const content = await view().catch((error) => [notice(error.message, "bad"), h("button", { onclick: () => go("#/") }, "Show the models")]);
  if (turn !== latest) return;
  fill(main, content);
  main.focus({ preventScroll: true });
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
addEventListener("changed", show);
show();
