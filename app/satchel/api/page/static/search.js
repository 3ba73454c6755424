// What the search box finds, and the way from a hit to the match in its message.

import { api, path } from "./api.js";
import { goTo } from "./conversation.js";
import { $, h } from "./dom.js";
import { reveal } from "./thread.js";

const HITS = 30;
const MAX_MARKS = 1000;
const NOT_CONTENT = ".marks, .thinking, button, .katex-mathml";

/** Null while the box is empty. `row` makes a row of the list, and `show` opens a session. */
export async function hitRows(row, show) {
  const query = $("search").value.trim();
  if (!query) {
    CSS.highlights?.delete("match");
    return null;
  }
  const hits = await api.get(path`search/hits?q=${query}&k=${HITS}`);
  return hits.map(({ session_id, title, message, snippet }) => {
    const go = async () => {
      await show(session_id);
      if (message) await showMatch(message, query);
    };
    const key = message ? `message ${message.id}` : `session ${session_id}`;
    return row(key, go, false, marked(title), snippet && marked(snippet));
  });
}

/** The server counts code points, which a string's own indices do not. */
function marked({ text, marks }) {
  const characters = [...text];
  const edges = [0, ...marks.flat()];
  return edges.map((start, n) => {
    const piece = characters.slice(start, edges[n + 1]).join("");
    return n % 2 ? h("mark", {}, piece) : piece;
  });
}

/** A highlight changes no element, so it cannot disturb a formula, a selection or a copy. */
async function showMatch(message, query) {
  await goTo(message);
  await reveal(message.id);
  const article = document.activeElement.closest(".message");
  if (!article) return;
  const { text, rangeOf } = contentOf(article);
  const { marks, place } = await api.call("POST", "page/marks", { text, query });
  if (!article.isConnected) return;
  const best = marks.findIndex(([, end]) => end > place);
  const from = Math.max(0, best - MAX_MARKS / 2);
  const ranges = marks.slice(from, from + MAX_MARKS).map(rangeOf);
  CSS.highlights?.set("match", new Highlight(...ranges));
  if (ranges.length) scrollTo(ranges[best - from]);
}

/** The text that a message shows, and the function that gives the range of a mark in it. */
function contentOf(article) {
  const pieces = [];
  let text = "";
  let length = 0;
  for (const part of article.children) {
    const nodes = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    for (let node; (node = nodes.nextNode()); ) {
      if (node.parentElement.closest(NOT_CONTENT)) continue;
      pieces.push({ node, start: length });
      text += node.data;
      length += [...node.data].length;
    }
    text += "\n";
    length += 1;
  }
  const point = (at, inside) => {
    const { node, start } = pieces.findLast(({ start }) => start <= inside);
    return [node, [...node.data].slice(0, at - start).join("").length];
  };
  const rangeOf = ([start, end]) => {
    const range = new Range();
    range.setStart(...point(start, start));
    range.setEnd(...point(end, end - 1));
    return range;
  };
  return { text, rangeOf };
}

/** A third of the way down. A wide table or block of code is scrolled sideways too. */
function scrollTo(range) {
  const scroller = $("scroller");
  for (let box = range.startContainer.parentElement; box !== scroller; box = box.parentElement) {
    const [match, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (match.left < frame.left || match.right > frame.right)
      box.scrollLeft += match.left - frame.left - frame.width / 3;
  }
  const below = range.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  scroller.scrollTop += below - scroller.clientHeight / 3;
}
