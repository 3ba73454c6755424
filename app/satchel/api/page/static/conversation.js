// The open session: loading it, and running its turns.

import { ApiError, api, events, newId, path, pause } from "./api.js";
import { alertOf, withdrawAlerts } from "./dialogs.js";
import { coalesced } from "./dom.js";
import { isTest, state, update } from "./state.js";

const PAGE_OF_MESSAGES = 100;

let limit = PAGE_OF_MESSAGES;
let listening = new AbortController();
let unsure = null; // a request that may or may not have arrived
let deleting = null; // the id of the session that this page last asked to delete

/** With no id, a new session. */
export function open(known, lesson = state.lesson) {
  const id = known ?? newId();
  limit = PAGE_OF_MESSAGES;
  listening.abort();
  listening = new AbortController();
  for (const about of ["turn", "session"]) withdrawAlerts(about);
  const empty = { session: null, messages: [], through: null, live: null, following: true };
  update({ id, lesson, stored: Boolean(known), ...empty });
  return reload();
}

export const reload = coalesced(async () => {
  const { id, through } = state;
  const session = await api.find(path`sessions/${id}`);
  const messages = session && (await loadMessages(id, through));
  if (id !== state.id || through !== state.through) return;
  if (state.session && !session && id !== deleting)
    alertOf("This session was deleted elsewhere.", "session");
  if (session && !state.session) withdrawAlerts("session");
  if (isMended(messages?.at(-1))) withdrawAlerts("turn");
  const lesson = session ? lessonAfter(session) : state.lesson;
  update({ stored: Boolean(session), session, lesson, messages: messages ?? [] });
  if (through && !messages) return lookAt(null);
  if (session?.replying && !state.live) (await start(id, "GET", "reply"))?.();
});

/** The end of a thread. It reaches further back where it would drop what is being read. */
async function loadMessages(id, through) {
  const query = new URLSearchParams({ last: limit, ...(through && { through }) });
  const messages = await api.find(path`sessions/${id}/messages?` + query);
  const dropped = messages?.[0]?.depth - state.messages[0]?.depth;
  if (id !== state.id || state.following || !(dropped > 0)) return messages;
  limit += dropped;
  return loadMessages(id, through);
}

/** A new session goes on in the same way, except that a test is not begun unasked. */
const lessonAfter = ({ topic, type }) => ({
  topic,
  mode: ["chat", "explain"].includes(type) || isTest(type) ? null : type,
});

/** Whether this is a new reply, and from the preferred backend. */
const isMended = (last) =>
  last?.role === "assistant" && !last.fallback && !state.messages.some(({ id }) => id === last.id);

export function loadEarlier(more = PAGE_OF_MESSAGES) {
  limit += more;
  return reload();
}

/** Shows the branch of a message, or with null the active one. Nothing is stored. */
export function lookAt(through) {
  update({ through });
  reload();
}

/** Loads the thread back to a message, from its own branch if the active one lacks it. */
export async function goTo({ id, depth }) {
  const reach = () => loadEarlier(Math.max(0, (state.messages[0]?.depth ?? 0) - depth));
  await reach();
  if (state.messages.some((message) => message.id === id)) return;
  update({ through: id });
  await reload();
  await reach();
}

/** Resolves once the question is on disk. */
export async function send(content, options = {}) {
  const { id, session, lesson } = state;
  // One that is only still loading keeps its own topic and mode.
  if (!session && !(await api.find(path`sessions/${id}`)))
    await api.call("POST", "sessions", { id, ...lesson });
  if (state.through) await switchTo(state.through);
  await ask(id, "messages", { content, ...options });
}

/** Has the tutor open a session. */
export const begin = (id) => ask(id, "start", {});

export const edit = (message, content) =>
  ask(state.id, path`messages/${message.id}/edit`, { content });

export const regenerate = (message) => ask(state.id, "regenerate", { message_id: message.id });

export const improve = (message) => ask(state.id, path`messages/${message.id}/improve`, {});

export async function stop() {
  const { id, live } = state;
  await live?.request.catch(() => {}); // until that has arrived, there is nothing to stop
  await api.call("POST", path`sessions/${id}/stop`);
}

export async function switchTo(messageId) {
  await api.call("POST", path`sessions/${state.id}/switch`, { message_id: messageId });
  update({ through: null });
  await reload();
}

export async function change(settings) {
  if (!state.stored) return update({ lesson: { ...state.lesson, ...settings } });
  // Also after a refusal, so that no control goes on showing what was not stored.
  await api.call("PATCH", path`sessions/${state.id}`, settings).finally(reload);
}

export async function endLesson() {
  if (!state.stored) return update({ lesson: { topic: null, mode: null } });
  await api.call("DELETE", path`sessions/${state.id}/lesson`).finally(reload);
}

export async function keep(id) {
  await api.call("POST", path`sessions/${id}/keep`);
  await reload();
}

export async function erase(id) {
  deleting = id;
  await api.call("DELETE", path`sessions/${id}`);
  await reload();
}

export function refuseIfBusy() {
  if (state.live)
    throw new ApiError({ code: "busy", message: "Wait for the reply to end, or stop it." });
}

async function ask(id, route, body) {
  if (id === state.id) {
    refuseIfBusy();
    update({ following: true });
  }
  const request = JSON.stringify([id, route, body]);
  if (unsure?.request !== request) unsure = { request, key: newId() };
  const follow = await start(id, "POST", route, {
    body,
    headers: { "Idempotency-Key": unsure.key },
  });
  unsure = null;
  if (id === state.id) update({ through: null });
  follow?.();
}

/** Returns the function that follows the reply, if there is one to show. */
async function start(id, method, route, options = {}) {
  const { signal } = listening;
  // The request itself is never aborted, or the page could not tell whether it had arrived.
  const request = api.fetch(method, path`sessions/${id}/` + route, options);
  const live = { request, question: null, ...unwritten(), restarted: false };
  const release = () => state.live === live && update({ live: null });
  if (id === state.id) update({ live });
  const response = await request.catch((error) => {
    release();
    throw error;
  });
  if (response.status === 204 || state.live !== live) {
    response.body?.cancel();
    release();
    return null;
  }
  live.question = response.headers.get("X-Satchel-Question");
  const body = response.body.pipeThrough(new TransformStream(), { signal });
  return async () => {
    reload();
    try {
      for await (const event of events({ body })) hear(live, event);
      await reload();
    } catch {
      await pause(); // the turn goes on without this page
    }
    // A regeneration that stored nothing brings back what followed, which is not to be jumped over.
    const isVoid = live.reply?.id === null && state.messages.at(-1)?.id !== live.question;
    if (isVoid && !signal.aborted) update({ following: false });
    release();
    if (live.reply && !signal.aborted) update({ finished: live.reply });
    // This stream broke, or the next turn began while it was still shown.
    if (!signal.aborted && state.session?.replying) reload();
  };
}

const unwritten = () => ({ content: "", reasoning: "", backends: [], breaks: [] });

function hear(live, event) {
  if (event.type === "backend") {
    if (live.content) live.breaks.push([...live.content].length);
    live.backends[live.breaks.length] = event.backend;
  }
  if (event.type !== "backend") live.place = event.type === "waiting" && event.text;
  if (event.type === "token") live.content += event.text;
  if (event.type === "reasoning") live.reasoning += event.text;
  if (event.type === "restart") Object.assign(live, unwritten());
  if (event.cause === "break") live.restarted = true;
  if (event.type === "error") alertOf(event.error, "turn");
  if (event.code === "not_stored") update({ unstored: live });
  if (event.type === "done") live.reply = event.reply;
  if (state.live === live) update({ live });
}
