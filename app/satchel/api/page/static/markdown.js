// The one place where HTML enters the page. The server has sanitised it.

import { api } from "./api.js";
import { coalesced, h } from "./dom.js";
import { watchEdges } from "./edges.js";
import { typeset } from "./formulas.js";

const TEXTS_A_CALL = 100;

const rules = { createHTML: (html) => html };
const policy = globalThis.trustedTypes?.createPolicy("rendered", rules) ?? rules;

async function fillWith(route, elements, texts) {
  for (let start = 0; start < texts.length; start += TEXTS_A_CALL) {
    const batch = { texts: texts.slice(start, start + TEXTS_A_CALL) };
    for (const [n, html] of (await api.call("POST", route, batch)).entries())
      elements[start + n].innerHTML = policy.createHTML(html);
  }
  return elements;
}

/** An element for each text, whose formulas are still their source. */
export function draftsOf(texts) {
  const elements = texts.map(() => h("div.prose", { dir: "ltr" }));
  return fillWith("page/render", elements, texts);
}

export const finish = async (draft) => watchEdges(await typeset(draft));

/** An element for each text. */
export const proseOfAll = async (texts) => Promise.all((await draftsOf(texts)).map(finish));

export const prose = async (text) => (await proseOfAll([text]))[0];

export const hasFormula = (text) => /\$[^]*\$|\\[([]|\\begin\{/.test(text);

const untypeset = [];
const typesetWritten = coalesced(async () => {
  const elements = untypeset.splice(0);
  const texts = elements.map((each) => each.textContent);
  await fillWith("page/render?markdown=false", elements, texts);
  await Promise.all(elements.map(finish));
});

/** Text as it was written, such as a question with its `____`. Its formulas follow in a moment. */
export function written(text) {
  const element = h("span.written", { dir: "auto" }, text);
  if (hasFormula(text)) {
    untypeset.push(element);
    typesetWritten();
  }
  return element;
}
