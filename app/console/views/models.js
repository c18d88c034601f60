// The first page: every model, and a way to start another.

import { all } from "../api.js";
import { badge, card, h, link, muted, table } from "../dom.js";
import { uploadForm } from "./upload.js";

const NOUNS = { table: "tables", text: "texts", mail: "mail" };

export async function modelsView() {
  const models = await all("models");
  const row = (model) => [
    link(`#/${model.name}/bags`, model.name),
    NOUNS[model.row_kind],
    model.labels.join(", "),
    model.active_version ? link(`#/${model.name}/versions/${model.active_version}`, `version ${model.active_version}`) : "no active version",
    model.fittable ? badge("can be fitted", "good") : badge("needs more", "warn"),
  ];
  return [
    h("h1", {}, "Models"),
    models.length
      ? card(null, h(".records", {}, table(["Model", "Rows", "Labels", "Active", "Bags"], models.map(row))))
      : muted(
          "There are none yet. A model learns from bags: groups of rows whose label proportions you know, " +
            "such as a spam trap and an inbox that is 10% spam, or precincts and their results.",
        ),
    card("Start a model", uploadForm(null)),
  ];
}
