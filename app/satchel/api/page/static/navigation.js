// The address bar, and Back and Forward.
//
// Each session that is opened gets an entry in the history. So does a cover, which is a drawer or
// a dialog, for Back to close it. A cover that is closed otherwise leaves its entry spent: the next
// session or cover takes that over, and Back passes through it. An entry names its store,
// and one that another learner left loses its session.

import { offer } from "./access.js";
import { path } from "./api.js";
import { open } from "./conversation.js";
import { closeDrawers } from "./frame.js";
import { state, watch } from "./state.js";

let former = { id: null, stored: false };
let isOnCover = false;

function write(how, cover, address) {
  history[`${how}State`]({ cover, store: state.seat?.store ?? history.state?.store }, "", address);
  isOnCover = cover;
}

const dialogs = () => [...document.querySelectorAll("dialog[open]:not(#access)")];
const isCovered = () => dialogs().length > 0 || Boolean(document.body.dataset.drawer);

function uncover() {
  if (dialogs().length > 0) dialogs().at(-1).close();
  else closeDrawers();
}

/** The token comes in the fragment, which is sent to no server, and leaves the address at once. */
export function takeAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const isForeign = state.seat && (history.state?.store ?? state.seat.store) !== state.seat.store;
  const session = (!isForeign && given.get("session")) || state.id;
  const address = session ? path`#session=${session}` : location.pathname;
  // An address that is pasted over the open session makes an entry that is spent from the start.
  write("replace", history.state?.cover ?? (Boolean(session) && session === state.id), address);
  return { token: given.get("token"), session };
}

function noteSession() {
  const { id, stored } = state;
  const address = path`#session=${id}`;
  if (id !== former.id && location.hash !== address) {
    const isBlank = !former.stored && !stored;
    write(!former.id || isBlank || isOnCover ? "replace" : "push", false, address);
    noteCover();
  }
  former = { id, stored };
}

function noteCover() {
  if (isCovered() && !isOnCover) write("push", true);
}

function travel() {
  const wasOnCover = isOnCover;
  const { token, session } = takeAddress();
  if (state.id && session !== state.id) {
    while (isCovered()) uncover();
    open(session);
  } else if (state.id && wasOnCover && !isOnCover) {
    if (isCovered()) uncover();
    else history.back();
  }
  if (token) return offer(token);
}

export function startNavigation() {
  watch(["stored"], noteSession);
  const changes = { subtree: true, attributeFilter: ["open", "data-drawer"] };
  new MutationObserver(noteCover).observe(document.body, changes);
}

// Also before the page has a token, since pasting an address changes only the fragment.
addEventListener("popstate", travel);
