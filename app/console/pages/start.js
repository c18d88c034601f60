// Starts a model, with only the fields that the user's files need.

import { html } from "../lib/html.js";
import { Card, Hint, Title } from "../ui/layout.js";
import { Aggregate } from "../uploads/aggregate.js";
import { Import } from "../uploads/import.js";
import { ManyBags } from "../uploads/many-bags.js";
import { OneBag } from "../uploads/one-bag.js";
import { PureAndMixed } from "../uploads/pure-and-mixed.js";

export const JOBS = [
  {
    name: "mail",
    title: "Two mailboxes",
    summary: "One of spam, and an unsorted inbox. You get a spam filter.",
    form: () => html`
      <${PureAndMixed} rowKind="mail" labels=${["spam", "ham"]}
        pure=${{ bag: "trap", label: "The spam", hint: "Nothing but spam, as a spam trap receives. A junk folder has only what a filter caught." }}
        mixed=${{ bag: "inbox", label: "The inbox", hint: "Mail as it arrives, good and bad" }} />
    `,
  },
  {
    name: "results",
    title: "Precinct results",
    summary: "Who lives in each precinct, and how it voted. You get each group's vote.",
    form: () => html`<${ManyBags} tabulates />`,
  },
  {
    name: "reports",
    title: "Reports",
    summary: "Rows without labels, and tables that count them. You get a score for each row.",
    form: () => html`<${Aggregate} />`,
  },
  {
    name: "pictures",
    title: "Pictures",
    summary: "Some that were flagged, and all uploads. You get a filter of content.",
    form: () => html`
      <${PureAndMixed} rowKind="image" labels=${["improper", "fine"]}
        pure=${{ bag: "flagged", label: "Flagged pictures", hint: "They should be typical of what you want to find" }}
        mixed=${{ bag: "uploads", label: "All uploads", hint: "Pictures as they arrive" }} />
    `,
  },
  {
    name: "bags",
    title: "Any bags",
    summary: "Groups of rows, each with its labels' proportions. Begin with one, and add the others next.",
    form: () => html`<${OneBag} /><p><a href="#/new/tables">All my bags are in one table</a></p>`,
  },
];

const OTHER_STARTS = [
  { name: "tables", title: "Many bags from tables", summary: "One table has the rows, and another each bag's results.", form: () => html`<${ManyBags} />` },
  { name: "import", title: "Import a version", summary: "An exported version answers as it did where it was fitted.", form: () => html`<${Import} />` },
];

export function StartPage({ job }) {
  const found = [...JOBS, ...OTHER_STARTS].find(({ name }) => name === job);
  if (!found) return html`<${Title} text="There is no such page" />`;
  return html`<${Title} text=${found.title} /><${Hint}>${found.summary}<//><${Card}>${found.form()}<//>`;
}
