// The list of sessions, and the open session's heading.

import { api } from "./api.js";
import { change, erase, open } from "./conversation.js";
import { askFor, confirmed } from "./dialogs.js";
import { $, coalesced, day, fill, h, restFocus } from "./dom.js";
import { closeDrawers } from "./frame.js";
import { hitRows } from "./search.js";
import { state, update, watch } from "./state.js";

const PAGE_OF_SESSIONS = 200;

let limit = PAGE_OF_SESSIONS;

export const reloadSessions = coalesced(async () => {
  const [sessions, hits] = await Promise.all([api.get("sessions"), hitRows(row, show)]);
  const rescued = sessions.filter((each) => each.rescued_from).map(({ id }) => id);
  if (String(rescued) !== String(state.rescued)) update({ rescued });
  const rows = hits ?? sessions.slice(0, limit).map(sessionRow).map(unlessShown);
  const more = !hits && sessions.length > limit && row("more", showMore, false, "Show more");
  fill(
    $("sessions"),
    rows,
    more,
    !rows.length && h("li.quiet", {}, hits ? "No message matches." : "No sessions yet."),
  );
});

function row(key, onclick, current, title, detail) {
  const attributes = { onclick, "data-key": key, "aria-current": current && "true" };
  return h(
    "li",
    {},
    h("button", attributes, h("span", { dir: "auto" }, title), h("small", { dir: "auto" }, detail)),
  );
}

function sessionRow({ id, title, topic, updated_at, rescued_from }) {
  const subject = state.topics.find(({ name }) => name === topic)?.title ?? topic;
  const detail = [day(updated_at), subject, rescued_from && "rescued"].filter(Boolean).join(" · ");
  return row(`session ${id}`, () => show(id), id === state.id, title, detail);
}

/** A row that is replaced between the press and the release of a button would lose that click. */
function unlessShown(made, n) {
  const shown = $("sessions").children[n];
  return shown?.isEqualNode(made) ? shown : made;
}

async function showMore() {
  const first = limit;
  limit += PAGE_OF_SESSIONS;
  await reloadSessions();
  $("sessions").children[first]?.firstChild.focus({ preventScroll: true });
}

function show(id) {
  closeDrawers();
  restFocus();
  return open(id);
}

const rename = () =>
  askFor("Rename session", "Title", {
    value: state.session.title,
    save: (title) => change({ title }),
  });

async function remove() {
  const { id, title } = state.session;
  if (
    await confirmed(
      "Delete this session?",
      `“${title}” is erased on every device and the server.`,
      "Delete",
    )
  ) {
    await erase(id);
    await show();
  }
}

function showHeading() {
  const title = state.session?.title ?? "New session";
  $("title").textContent = $("title").title = title;
  document.title = `${title} · Satchel`;
  $("rename").hidden = $("delete").hidden = !state.session;
}

export function startSessions() {
  $("new-session").onclick = () => show();
  $("search").oninput = reloadSessions;
  $("rename").onclick = rename;
  $("delete").onclick = remove;
  watch(["id", "topics"], reloadSessions);
  watch(["session"], showHeading);
}
