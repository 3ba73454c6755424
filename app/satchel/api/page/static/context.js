// The bar that shows where the context window went.

import { api, path } from "./api.js";
import { $, coalesced, count, fill, h } from "./dom.js";
import { isTest, state, waitsForModel, watch } from "./state.js";

const PARTS = {
  system: "Instructions",
  pins: "Pins",
  summary: "Summary",
  history: "History",
  facts: "Memory",
  material: "Material",
};

let shownFor = null;

const refresh = coalesced(async () => {
  const { id, session, messages, live, status } = state;
  const subject = JSON.stringify([
    id,
    messages.at(-1)?.id,
    session?.type,
    session?.topic,
    status?.backends_down,
    waitsForModel(),
  ]);
  $("context").hidden = isTest();
  if (live || subject === shownFor) return;
  shownFor = subject;
  const asks = messages.length > 0 && !waitsForModel() && !isTest();
  const report = asks && (await api.get(path`sessions/${id}/context`).catch(() => null));
  if (id === state.id) fill($("context"), report && bar(report));
});

function bar({ shares, window, prompt_tokens, dropped_messages, backend }) {
  const parts = Object.entries(shares).filter(([, tokens]) => tokens > 0);
  const segment = ([name, tokens]) => {
    const element = h(`span.${name}`);
    element.style.width = `${(100 * tokens) / window}%`;
    return element;
  };
  const left = dropped_messages ? `, without ${count(dropped_messages, "earlier message")}` : "";
  return [
    h("div.bar", { "aria-hidden": "true" }, parts.map(segment)),
    h(
      "div.legend",
      {},
      parts.map(([name, tokens]) =>
        h("span", {}, h(`i.${name}`), `${PARTS[name]} ${tokens.toLocaleString()}`),
      ),
      h(
        "span.total",
        {},
        `${prompt_tokens.toLocaleString()} of ${count(window, "token")} on ${backend}${left}`,
      ),
    ),
  ];
}

export function startContext() {
  watch(["messages", "session", "live", "status", "missingModel"], refresh);
}
