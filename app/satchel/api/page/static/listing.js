// A dialog for looking through a list that is too long for the course panel.

import { showSheet } from "./dialogs.js";
import { $, coalesced, fill, h, iconButton, plainButton } from "./dom.js";

const PAGE_OF_ROWS = 30;

const dialog = $("listing");
let refresh = null;

export const closeListing = () => dialog.close();

/** Loads the open list again, if there is one. */
export const reloadListing = coalesced(() => dialog.open && refresh());

/** `load` gives the items, `textOf` what the filter reads of one, and `row` its `li`. */
export async function showListing(title, { load, textOf, row, head }) {
  let items = await load();
  let limit = PAGE_OF_ROWS;
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
  const tally = h("small", { role: "status" });
  const list = h("ul", { tabindex: -1 });

  function draw() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const fitting = items.filter((item) => {
      const text = textOf(item).toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const shown = fitting.slice(0, limit);
    tally.textContent = `${shown.length.toLocaleString()} of ${fitting.length.toLocaleString()}`;
    const more = shown.length < fitting.length && h("li", {}, plainButton("Show more", showMore));
    fill(list, shown.map(row), more);
  }

  function showMore() {
    limit += PAGE_OF_ROWS;
    draw();
    list.children[limit - PAGE_OF_ROWS].querySelector("button")?.focus();
  }

  filter.oninput = () => {
    limit = PAGE_OF_ROWS;
    draw();
  };
  refresh = async () => {
    items = await load();
    draw();
  };
  const heading = h("h2", { id: "listing-title" }, title);
  fill(
    dialog,
    h("header", {}, heading, tally, iconButton("close", "Close", closeListing)),
    head,
    filter,
    list,
  );
  draw();
  showSheet(dialog);
  filter.focus();
}
