// The open session: loading it, and running its turns.

import { api, events, newId, path } from "./api.js";
import { alertOf } from "./dialogs.js";
import { $, coalesced } from "./dom.js";
import { state, update } from "./state.js";

const TITLE_CHARS = 200;

/** What only a finished turn tells, by the id of its reply. */
export const replies = new Map();

let listening = new AbortController();
let unsure = null; // a request that may or may not have arrived

export function open(id = newId(), lesson = state.lesson) {
  listening.abort();
  listening = new AbortController();
  history.replaceState(null, "", path`#session=${id}`);
  update({ id, lesson, session: null, messages: [], live: null });
  return reload();
}

export const reload = coalesced(async () => {
  const { id } = state;
  const session = await api.find(path`sessions/${id}`);
  const messages = session && (await api.find(path`sessions/${id}/messages`));
  if (id !== state.id) return;
  update({ session, messages: messages ?? [] });
  if (session?.replying && !state.live) (await start("GET", path`sessions/${id}/reply`))?.();
});

/** Resolves once the question is on disk. */
export async function send(content) {
  const { id, session, lesson } = state;
  if (!session) await api.call("POST", "sessions", { id, ...lesson });
  await ask(path`sessions/${id}/messages`, { content });
}

export const edit = (message, content) =>
  ask(path`sessions/${state.id}/messages/${message.id}/edit`, { content });

export const regenerate = (message) =>
  ask(path`sessions/${state.id}/regenerate`, { message_id: message.id });

export const stop = () => api.call("POST", path`sessions/${state.id}/stop`);

export async function switchTo(messageId) {
  await api.call("POST", path`sessions/${state.id}/switch`, { message_id: messageId });
  await reload();
}

export async function change(settings) {
  if (state.session)
    update({ session: await api.call("PATCH", path`sessions/${state.id}`, settings) });
  else update({ lesson: { ...state.lesson, ...settings } });
}

/** The tutor sets the task, since the learner's every message in such a session is graded. */
export async function beginTest(topic, step) {
  const title = `Test: ${[...step.replace(/\s+/g, " ")].slice(0, TITLE_CHARS).join("")}`;
  const { id } = await api.call("POST", "sessions", {
    topic: topic || null,
    validation_target: step,
    title,
  });
  const content = `Show me, in your own words or with an example, that you can do this:\n\n> ${step}`;
  await api.call("POST", path`sessions/${id}/append`, { role: "assistant", content });
  await open(id);
}

async function ask(route, body) {
  const request = JSON.stringify([route, body]);
  if (unsure?.request !== request) unsure = { request, key: newId() };
  const follow = await start("POST", route, { body, headers: { "Idempotency-Key": unsure.key } });
  unsure = null;
  follow?.();
}

/** Returns the function that follows the reply, if there is one to show. */
async function start(method, route, options = {}) {
  const { signal } = listening;
  const live = { question: null, text: "", reasoning: "", backend: null, restarted: false };
  const release = () => state.live === live && update({ live: null });
  update({ live });
  // The request itself is never aborted, or the page could not tell whether it had arrived.
  const response = await api.fetch(method, route, options).catch((error) => {
    release();
    throw error;
  });
  if (response.status === 204 || signal.aborted) {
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
      // The turn goes on without this page, which attaches again when it next loads the session.
    }
    release();
  };
}

function hear(live, event) {
  if (event.type === "backend") live.backend = event.backend;
  if (event.type === "token") live.text += event.text;
  if (event.type === "reasoning") live.reasoning += event.text;
  if (event.type === "restart") Object.assign(live, { text: "", reasoning: "", restarted: true });
  if (event.type === "error") alertOf(event.error);
  if (event.type === "done") {
    replies.set(event.reply.id ?? live.question, event.reply);
    $("announcer").textContent = event.reply.text;
  }
  if (state.live === live) update({ live });
}
