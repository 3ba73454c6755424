// A reply as prose, with a mark where each later backend took over.
//
// The marks go in after the whole text is rendered, so that they cannot change how it is read.

import { h } from "./dom.js";
import { proseOfAll } from "./markdown.js";

const REST_OF_WORD = /^\S{0,20}(?=\s|$)/u;

/** An element for each reply, which has `content`, `backends` and `breaks`. */
export async function proseOfReplies(replies) {
  const seams = replies.map(seamsOf);
  const texts = replies.flatMap(({ content }, n) => [content, ...seams[n].map((s) => s.before)]);
  const rendered = await proseOfAll(texts);
  return seams.map((own) => {
    const whole = rendered.shift();
    for (const { backend } of own) insert(whole, placeOf(rendered.shift(), whole), mark(backend));
    return whole;
  });
}

/** `breaks` count code points, which a string's own indices do not. */
function seamsOf({ content, backends, breaks }) {
  return breaks
    .map((at, n) => ({ backend: backends[n + 1], before: [...content].slice(0, at).join("") }))
    .filter(({ backend }, n) => backend && backend !== backends[n]);
}

/** How far the two read alike. A formula or emphasis that is cut in two differs from its start. */
function placeOf(start, whole) {
  const [before, text] = [start.textContent, whole.textContent];
  let alike = 0;
  while (alike < before.length && before[alike] === text[alike]) alike++;
  const end = text.slice(0, alike).trimEnd().length;
  return end && end + (text.slice(end).match(REST_OF_WORD)?.[0].length ?? 0);
}

function insert(whole, place, element) {
  const texts = document.createTreeWalker(whole, NodeFilter.SHOW_TEXT);
  for (let text; place > 0 && (text = texts.nextNode()); place -= text.length) {
    if (place > text.length) continue;
    const formula = text.parentElement.closest("math");
    return formula ? formula.after(element) : text.splitText(place).before(element);
  }
  whole.prepend(element);
}

/** It holds no text, so that it stays out of what is selected and copied. */
function mark(backend) {
  const title = `${backend} wrote from here on`;
  return h("span.seam", { role: "img", "aria-label": title, title, "data-backend": backend });
}
