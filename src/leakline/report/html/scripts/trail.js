// Remembers where the reader was, so that Back, a breadcrumb and paging keep filters and place.

import { address, currentRoute } from "./routes.js";

export class Trail {
  #main;
  #places = new Map();
  #lists = new Map();
  #shown = null;
  #isByBreadcrumb = false;

  constructor(main) {
    this.#main = main;
    history.scrollRestoration = "manual"; // The browser would scroll before the view is drawn.
    main.addEventListener("click", ({ target }) => {
      this.#isByBreadcrumb = target.closest(".breadcrumb") !== null;
    });
  }

  /** The section's list with the filters and page that it last had. */
  listAddress(section) {
    return this.#lists.get(section) ?? address(section);
  }

  /** Calls `draw` to update the view that is shown, whose filters may have changed. */
  stay(draw) {
    draw();
    this.#note();
  }

  /** Calls `draw` to replace the view, and then sets the scroll position and the focus. */
  arrive(draw) {
    const left = this.#shown;
    const place = { top: scrollY, focus: selectorOf(document.activeElement) };
    if (left) this.#places.set(left.hash, place);
    const isReturn = history.state !== null || this.#isByBreadcrumb;
    this.#isByBreadcrumb = false;
    history.replaceState("visited", "");
    draw();
    const { hash, path } = this.#note();
    const resumed = (isReturn && this.#places.get(hash)) || (left?.path === path && place);
    scrollTo(0, resumed ? resumed.top : 0);
    const focused = resumed?.focus && document.querySelector(resumed.focus);
    if (left) (focused || this.#main).focus({ preventScroll: true });
  }

  #note() {
    const { section, id } = currentRoute();
    if (id === null) this.#lists.set(section, location.hash);
    this.#shown = { hash: location.hash, path: address(section, id) };
    return this.#shown;
  }
}

function selectorOf(element) {
  if (element.id) return `#${CSS.escape(element.id)}`;
  const href = element.closest("main") && element.getAttribute("href");
  return href && `main a[href="${CSS.escape(href)}"]`;
}
