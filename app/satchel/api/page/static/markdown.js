// The one place where HTML enters the page. The server has sanitised it.

import { api } from "./api.js";
import { h } from "./dom.js";

const TEXTS_A_CALL = 100;

const rules = { createHTML: (html) => html };
const policy = globalThis.trustedTypes?.createPolicy("rendered", rules) ?? rules;

/** An element for each text. */
export async function proseOfAll(texts) {
  const elements = [];
  for (let start = 0; start < texts.length; start += TEXTS_A_CALL) {
    const batch = { texts: texts.slice(start, start + TEXTS_A_CALL) };
    for (const html of await api.call("POST", "page/render", batch)) {
      const element = h("div.prose", { dir: "auto" });
      element.innerHTML = policy.createHTML(html);
      elements.push(element);
    }
  }
  return elements;
}

export const prose = async (text) => (await proseOfAll([text]))[0];
