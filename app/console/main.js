// The frame around every page, and the choice of a page by its address.

import { html, render, useLayoutEffect, useRef, useState } from "./lib/html.js";
import { Revision } from "./lib/loading.js";
import { currentRoute } from "./lib/navigation.js";
import { HomePage } from "./pages/home.js";
import { KeysPage } from "./pages/keys.js";
import { ModelPage } from "./pages/model.js";
import { StartPage } from "./pages/start.js";
import { forgetKey, storedKey } from "./ui/key.js";
import { Notices } from "./ui/notice.js";

function Page({ route }) {
  const [section, name] = route.parts;
  if (section === "models" && name) return html`<${ModelPage} route=${route} />`;
  if (section === "new") return html`<${StartPage} key=${name} job=${name} />`;
  return section === "keys" ? html`<${KeysPage} />` : html`<${HomePage} />`;
}

function Console() {
  const [revision, setRevision] = useState(0);
  const [visit, setVisit] = useState({ route: currentRoute(), notices: [], isFirst: true });
  const main = useRef();

  useLayoutEffect(() => {
    const reload = () => setRevision((number) => number + 1);
    const arrive = ({ detail }) => {
      setVisit({ route: currentRoute(), notices: detail ?? [] });
      reload();
    };
    addEventListener("hashchange", arrive);
    addEventListener("visit", arrive);
    addEventListener("refresh", reload);
  }, []);

  // The control that had the focus may be gone, and what happened is told at the top.
  useLayoutEffect(() => {
    if (visit.isFirst) return;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [visit]);

  return html`
    <header>
      <a class="brand" href="#/"><img src="console/icon.svg" alt="" />meanmap</a>
      <a href="#/keys">Keys</a>
      <a href="docs">API reference</a>
      ${storedKey() && html`<button class="quiet" onClick=${forgetKey}>Sign out</button>`}
    </header>
    <main ref=${main} tabindex="-1">
      <div class="stack live" role="status"><${Notices} items=${visit.notices} /></div>
      <${Revision.Provider} value=${revision}><${Page} route=${visit.route} /><//>
    </main>
  `;
}

render(html`<${Console} />`, document.querySelector("#console"));
