// Long lists, a page at a time.

import { number } from "../lib/format.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";

/** Returns the items to show, a ref for the element that holds them, and the button for more. */
export function usePaging(items, pageSize) {
  const [{ size, firstNew }, setShown] = useState({ size: pageSize, firstNew: null });
  const holder = useRef();

  // The button may be gone, and reading goes on at the first new item.
  useLayoutEffect(() => {
    const item = holder.current?.children[firstNew];
    item?.setAttribute("tabindex", -1);
    item?.focus();
  }, [firstNew]);

  const more = items.length > size && html`
    <div class="row middle">
      <button type="button" onClick=${() => setShown({ size: size + 5 * pageSize, firstNew: size })}>Show more</button>
      <span class="muted">${number(size)} of ${number(items.length)}</span>
    </div>
  `;
  return [items.slice(0, size), holder, more];
}
