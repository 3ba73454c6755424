// A reply as prose, with a mark where each later backend took over.
//
// The marks go in after the whole text is rendered, so that they cannot change how it is read.

import { h } from "./dom.js";
import { draftsOf, finish } from "./markdown.js";
import { commonLength, patchChildren } from "./patch.js";

const REST_OF_WORD = /^\S{0,20}(?=\s|$)/u;

let growing = null; // the reply that was last seen being written, with its element

/** An element for each reply, which has `content`, `backends` and `breaks`. */
export async function proseOfReplies(replies) {
  const seams = replies.map(seamsOf);
  const texts = replies.flatMap(({ content }, n) => [content, ...seams[n].map((s) => s.before)]);
  const drafts = await draftsOf(texts);
  const elements = seams.map((own, n) => {
    const whole = drafts.shift();
    for (const { backend } of own) insert(whole, placeOf(drafts.shift(), whole), mark(backend));
    return grown(replies[n], whole);
  });
  return Promise.all(elements.map(finish));
}

/** A reply keeps one element from its first word until it is stored, which gives it an id. */
function grown(reply, draft) {
  if (reply.id ? reply.id === growing?.live.reply?.id : reply === growing?.live) {
    patchChildren(growing.element, draft);
    return growing.element;
  }
  if (!reply.id) growing = { live: reply, element: draft };
  return draft;
}

/** `breaks` count code points, which a string's own indices do not. */
function seamsOf({ content, backends, breaks }) {
  return breaks
    .map((at, n) => ({ backend: backends[n + 1], before: [...content].slice(0, at).join("") }))
    .filter(({ backend }, n) => backend && backend !== backends[n]);
}

/** How far the two read alike. A link or emphasis that is cut in two differs from its start. */
function placeOf(start, whole) {
  const text = whole.textContent;
  const end = text.slice(0, commonLength(start.textContent, text)).trimEnd().length;
  return end && end + (text.slice(end).match(REST_OF_WORD)?.[0].length ?? 0);
}

function insert(whole, place, element) {
  const texts = document.createTreeWalker(whole, NodeFilter.SHOW_TEXT);
  for (let text; place > 0 && (text = texts.nextNode()); place -= text.length) {
    if (place > text.length) continue;
    const formula = text.parentElement.closest(".formula");
    if (!formula) return text.splitText(place).before(element);
    return place < text.length ? formula.before(element) : formula.after(element);
  }
  whole.prepend(element);
}

/** It holds no text, so that it stays out of what is selected and copied. */
function mark(backend) {
  const title = `${backend} wrote from here on`;
  return h("span.seam", { role: "img", "aria-label": title, title, "data-backend": backend });
}
