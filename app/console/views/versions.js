// A model's versions side by side, and the buttons that choose among them.

import { all, modelPath, send } from "../api.js";
import { colour, range } from "../charts.js";
import { action, badge, card, count, h, link, muted, percent, result, table } from "../dom.js";
import { refresh } from "../navigation.js";

const TONES = { failed: "bad", running: "warn", queued: "warn" };

export const statusBadge = ({ active, status }) => (active ? badge("active", "good") : badge(status, TONES[status]));

export function activateButton(model, { version, status, active }, output) {
  const onclick = action(output, () => send("PUT", `${modelPath(model.name)}/active`, { json: { version } }).then(refresh));
  const text = version < model.active_version ? "Roll back to" : "Activate";
  return status === "ready" && !active && h("button", { onclick }, `${text} ${version}`);
}

export async function versionsView(model) {
  const [versions, output] = [(await all(`${modelPath(model.name)}/versions`)).reverse(), result()];
  if (!versions.length) {
    return card(null, muted("There are no versions yet. ", link(`#/${model.name}/bags`, "Fit the bags"), " to make one."));
  }
  const estimates = versions.map(({ report }) => report?.estimated_accuracy);
  const floor = Math.min(0.9, ...estimates.filter(Boolean).map(({ low }) => Math.floor(low * 10) / 10));
  const scaled = (value) => (value - floor) / (1 - floor);
  const row = (version, index) => {
    const [{ report, options }, estimate] = [version, estimates[index]];
    const sources = [count(version.bags.length, "bag"), version.aggregates.length && count(version.aggregates.length, "aggregate")].filter(Boolean);
    return [
      [link(`#/${model.name}/versions/${version.version}`, `Version ${version.version}`), muted(new Date(version.created_at).toLocaleString())],
      statusBadge(version),
      [h("", {}, [options.method, ...sources].join(", ")), options.target && muted(`target: ${[options.target].flat().join(", ")}`)],
      estimate
        ? h(
            "",
            { style: { minWidth: "9rem" } },
            `${percent(estimate.value)} (${percent(estimate.low)} to ${percent(estimate.high)})`,
            estimate.conditional && ", conditional",
            range(scaled(estimate.low), scaled(estimate.high), colour([0], 0), scaled(estimate.value)),
          )
        : report && muted("estimate withheld"),
      report && (report.warnings.length ? badge(count(report.warnings.length, "warning"), "warn") : "no warnings"),
      activateButton(model, version, output),
    ];
  };
  const headings = ["Version", "Status", "Fitted as", `Estimated accuracy, from ${percent(floor, 0)} to 100%`, "Warnings", ""];
  return card(null, output, h(".records", {}, table(headings, versions.map(row))));
}
