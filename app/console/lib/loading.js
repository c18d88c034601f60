// Data that a page loads, and loads again whenever something may have changed.

import { createContext, useContext, useEffect, useState } from "./html.js";

export const Revision = createContext(0);

/** Returns the `value` of `load()` or its `error`. The old one stays until the new one is there. */
export function useLoaded(load) {
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setOutcome({ value }),
      (error) => isWanted && setOutcome({ error }),
    );
    return () => (isWanted = false);
  }, [useContext(Revision)]);
  return outcome;
}
