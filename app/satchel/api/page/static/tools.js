// Tool calls and their results, which an application has stored. The page only shows them.

import { h } from "./dom.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? {}));

// It scrolls when it is long, so the keyboard must be able to reach it.
const card = (heading, text) =>
  h("figure.tool", {}, h("figcaption", {}, heading), h("pre", { tabindex: 0, dir: "auto" }, text));

/** An import may have stored anything under `tool_calls`. */
export function toolCalls({ extra }) {
  const calls = Array.isArray(extra?.tool_calls) ? extra.tool_calls : [];
  return calls
    .map((call) => call?.function)
    .filter((called) => typeof called?.name === "string")
    .map(({ name, arguments: given }) => card(["Calls ", h("code", {}, name)], asText(given)));
}

export const toolResult = ({ content, extra }) =>
  card("Result", content || asText(extra?.content ?? "(empty)"));
