// The reader's place in the conversation: at its end, or wherever they have gone to read.

import { $, hasSelection } from "./dom.js";
import { state, update, watch } from "./state.js";

const NEAR_THE_END_PX = 80;
const MARGIN_PX = 12;

const scroller = $("scroller");
const thread = $("thread");
let last = 0; // where it was last scrolled to

const top = (element) => element.getBoundingClientRect().top;

function scrollBy(distance) {
  scroller.scrollTop += distance;
  last = scroller.scrollTop;
}

/** To the end, but not past the start of `unread`. */
export function follow(unread) {
  if (!state.following) return;
  scrollBy(unread ? Math.max(0, top(unread) - top(scroller) - MARGIN_PX) : scroller.scrollHeight);
}

/** The first message in sight stays put. Where the version changes, its arrows do. */
export function keepingPlace(redraw) {
  if (state.following) return redraw();
  const arrows = () => document.activeElement.closest(".versions");
  const isInSight = (each) => each.getBoundingClientRect().bottom > top(scroller);
  const [used, first] = [arrows(), [...thread.querySelectorAll(".message")].find(isInSight)];
  const [usedAt, firstAt] = [used, first].map((each) => each && top(each));
  redraw();
  if (used && !used.isConnected && arrows()) hold(arrows(), usedAt);
  else if (first?.isConnected) scrollBy(top(first) - firstAt);
}

/** Leaves room under a shorter branch, without which the view could not stay. */
function hold(element, at) {
  Object.assign(thread.style, { minHeight: "", overflowAnchor: "none" }); // or both would scroll
  const wanted = scroller.scrollTop + top(element) - at;
  thread.style.minHeight = `${Math.max(0, wanted) + scroller.clientHeight}px`;
  scrollBy(top(element) - at);
}

function noteScrolling() {
  const { scrollHeight, scrollTop, clientHeight } = scroller;
  if (scrollTop === last) return;
  // Text that arrives moves the end away, which is not the reader leaving it.
  if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX) update({ following: true });
  else if (scrollTop < last) update({ following: false });
  last = scrollTop;
}

export function startPlace() {
  scroller.onscroll = noteScrolling;
  // What the reader selects or unfolds is not scrolled away from them.
  const stay = () => update({ following: false });
  document.addEventListener("selectionchange", () => hasSelection() && stay());
  thread.addEventListener("click", ({ target }) => target.closest("summary") && stay());
  watch(["id", "live"], () => Object.assign(thread.style, { minHeight: "", overflowAnchor: "" }));
}
