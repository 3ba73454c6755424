// The reply that is being written.
//
// Its elements only grow, and the stored message takes them over. So whatever the reader has
// opened, selected or focused in them stays.

import { fill, h, hasSelection } from "./dom.js";
import { thinking, writers } from "./message.js";
import { proseOfReplies } from "./seams.js";
import { TUTOR, state } from "./state.js";

let shown = null;

function elementsFor(live) {
  const reasons = thinking("");
  const made = {
    live,
    reasons,
    article: h("article.message.assistant.live", { "aria-busy": "true" }),
    waiting: h("div.waiting", { role: "img", "aria-label": "Waiting for the reply" }),
    body: null,
    isFolding: true, // whether Reasoning opens and closes by itself
  };
  reasons.addEventListener("click", () => (made.isFolding = false));
  return made;
}

async function write(made, reply) {
  const { reasons } = made;
  const hasProse = (reply.content || reply.id) && reply.backends[0] !== TUTOR;
  made.body = hasProse ? (await proseOfReplies([reply]))[0] : null;
  const text = reasons.lastChild.firstChild ?? reasons.lastChild.appendChild(new Text());
  if (reply.reasoning.startsWith(text.data)) text.appendData(reply.reasoning.slice(text.length));
  else text.data = reply.reasoning;
  if (hasSelection(reasons)) made.isFolding = false;
  if (made.isFolding) reasons.open = !reply.content;
}

/** Gives its article. */
export async function drawLive(live) {
  if (shown?.live !== live) shown = elementsFor(live);
  await write(shown, live);
  const { article, reasons, body, waiting } = shown;
  const note =
    live.restarted && h("span", {}, "The first backend broke off, so this started again");
  const waits = live === state.unstored && h("span", {}, "Not saved yet");
  const place = Boolean(live.place) && h("span", {}, live.place);
  const marks = h("div.marks", {}, writers(live.backends), place, note, waits);
  fill(article, live.reasoning && reasons, body ?? waiting, marks);
  return article;
}

/** The `article`, `body` and `reasons` in which a stored message was streamed, if it was. */
export async function takeOverLive(message) {
  const made = shown;
  if (made?.live.reply?.id !== message.id || message.backend === TUTOR) return null;
  await write(made, message);
  shown = null;
  const { article, body, reasons } = made;
  article.classList.remove("live");
  Object.assign(article, { tabIndex: -1, ariaBusy: null, ariaLabel: message.role });
  return { article, body, reasons };
}
