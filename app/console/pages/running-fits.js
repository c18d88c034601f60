// Follows a model's unfinished fits, and has the page load again when one moves on.

import { call, send, versionPath } from "../lib/api.js";
import { html, useEffect, useState } from "../lib/html.js";
import { announce, modelAddress, refresh } from "../lib/navigation.js";
import { Button } from "../ui/actions.js";
import { Notice, done, warning } from "../ui/notice.js";
import { isUnfinished } from "./version-parts.js";

const [WAIT_SECONDS, PAUSE_MS, RETRY_MS] = [0.5, 300, 2000];

export function RunningFits({ versions }) {
  return versions.filter(isUnfinished).map((version) => html`<${RunningFit} key=${version.version} version=${version} />`);
}

function RunningFit({ version }) {
  const [{ progress, stage }, setLatest] = useState(version);
  const [trouble, setTrouble] = useState(null);

  useEffect(() => {
    let [isShown, status] = [true, version.status];

    async function look() {
      if (!isShown) return;
      try {
        const latest = await call("GET", versionPath(version), { query: { wait: WAIT_SECONDS } });
        if (!isShown) return;
        if (latest.status !== status) refresh();
        status = latest.status;
        setLatest(latest);
        if (status === "queued") await call("GET", "health/workers");
        setTrouble(null);
        if (isUnfinished(latest)) setTimeout(look, PAUSE_MS);
      } catch (error) {
        if (error.code?.endsWith("_not_found")) return refresh();
        setTrouble(warning(error.message));
        if (!error.needsKey) setTimeout(look, RETRY_MS);
      }
    }

    look();
    return () => (isShown = false);
  }, []);

  async function cancel() {
    await send("POST", `${versionPath(version)}/cancel`);
    announce(done(`Cancelled the fit of version ${version.version}.`));
  }

  return html`
    <section class="card stack tight">
      <div class="row middle spread">
        <p><a href=${modelAddress(version.model, `versions/${version.version}`)}>Version ${version.version}</a> is being fitted: ${stage}.</p>
        <${Button} action=${cancel} label="Cancel the fit of version ${version.version}">Cancel the fit<//>
      </div>
      <progress class="wide" value=${progress} aria-label="Progress of version ${version.version}" />
      ${trouble && html`<${Notice} ...${trouble} />`}
    </section>
  `;
}
