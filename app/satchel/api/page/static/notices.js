// The bar above the conversation: a branch that is only looked at, or messages that were rescued.

import { erase, keep, lookAt, open, switchTo } from "./conversation.js";
import { confirmed } from "./dialogs.js";
import { $, button, fill, h, once, restFocus } from "./dom.js";
import { state, watch } from "./state.js";

async function discard(id) {
  if (await confirmed("Discard these messages?", "They are on no other device.", "Discard")) {
    await erase(id);
    await open();
  }
}

const keepRescued = once(() => keep(state.id));

function notice() {
  const { session, through, rescued } = state;
  if (session?.rescued_from)
    return [
      "Another device deleted the session that these were written in, before it had seen them. " +
        "They stay on this device unless you keep them.",
      button("Keep and sync", keepRescued),
      button("Discard", () => discard(session.id)),
    ];
  if (through)
    return [
      "This is another version of the conversation.",
      button("Back to the current one", () => lookAt(null)),
      button("Go on from here", () => switchTo(through)),
    ];
  if (rescued.length)
    return [
      "A session was deleted on another device. What it had not seen of your messages was kept.",
      button("Show them", () => open(rescued[0])),
    ];
  return [];
}

function showNotice() {
  const [text, ...buttons] = notice();
  if (!text && $("notice").contains(document.activeElement)) restFocus();
  $("notice").hidden = !text;
  fill($("notice"), text && h("span", {}, text), buttons);
}

export const startNotices = () => watch(["session", "through", "rescued"], showNotice);
