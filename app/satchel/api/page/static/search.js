// What the search box finds, and the way from a hit to its message.

import { api, path } from "./api.js";
import { goTo } from "./conversation.js";
import { $ } from "./dom.js";
import { reveal } from "./thread.js";

const HITS = 30;
const SNIPPET_CHARS = 140;

/** Null while the box is empty. `row` makes a row of the list, and `show` opens a session. */
export async function hitRows(row, show) {
  const query = $("search").value.trim();
  if (!query) return null;
  const [sessions, hits] = await Promise.all([
    api.get("sessions"),
    api.get(path`search?q=${query}&k=${HITS}`),
  ]);
  const titles = new Map(sessions.map(({ id, title }) => [id, title]));
  return hits.map((hit) => {
    const { id, session_id, content } = hit;
    const at = Math.max(0, content.toLowerCase().indexOf(query.toLowerCase().split(/\s/)[0]) - 30);
    const snippet = (at ? "…" : "") + content.slice(at, at + SNIPPET_CHARS);
    const go = async () => {
      await show(session_id);
      await goTo(hit);
      await reveal(id);
    };
    return row(`message ${id}`, go, false, titles.get(session_id), snippet);
  });
}
