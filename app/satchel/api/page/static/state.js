// What the page knows. A part that changes it calls `update`, and the others listen.

export const TUTOR = "tutor"; // the backend of a reply that was put together without a model

export const state = {
  id: null, // of the open session, which may not be stored yet
  stored: false, // assumed of a session that is still loading
  session: null,
  messages: [], // the end of its thread
  lesson: { topic: null, mode: null }, // for a new session; it follows the open one
  through: null, // a message whose branch is being looked at, in place of the active one
  live: null, // the reply in progress
  following: true, // whether the view keeps to the end of the thread
  finished: null, // the reply that last ended while it was followed
  unstored: null, // a reply that found no room on the disk, and is still in Satchel's memory
  rescued: [], // the sessions that hold what another device's delete had not seen
  status: null, // null while Satchel does not answer
  refused: false, // whether it answers, but not to this tab's token
  seat: null, // the `store` that this page shows, its `owner`, their `server`, and if a `teacher`
  topics: [],
  course: null, // what the course panel shows
  reading: null, // the file that is being added
  missingModel: null, // the on-device backend whose model is not on disk
};

const changes = new EventTarget();

export function update(news) {
  Object.assign(state, news);
  for (const key of Object.keys(news)) changes.dispatchEvent(new Event(key));
}

export function watch(keys, listener) {
  for (const key of keys) changes.addEventListener(key, () => listener());
}

/** Resolves when no reply is in progress. */
export async function idle() {
  while (state.live)
    await new Promise((resume) => changes.addEventListener("live", resume, { once: true }));
}

export const currentTopic = () => (state.session ?? state.lesson).topic;

export const currentMode = () =>
  state.session?.type ?? state.lesson.mode ?? (currentTopic() ? "explain" : "chat");

/** Whether the tutor asks and marks in this mode, for which it needs no model. */
export const isTest = (mode = currentMode()) => ["quiz", "review", "validation"].includes(mode);

/** The preferred backend, if it is in reach and another wrote this reply in its place. */
export function improverOf({ fallback, backend }) {
  const preferred = state.status?.backends[0];
  const isBack = preferred && !state.status.backends_down.includes(preferred);
  return fallback && isBack && backend !== preferred && !state.session?.local_only
    ? preferred
    : null;
}

/** Whether a model could write a reply now. */
export const hasModel = () =>
  !waitsForModel() &&
  Boolean(state.status?.backends.some((name) => !state.status.backends_down.includes(name)));

/** Whether the next turn would have to download its model first. */
export function waitsForModel() {
  const first = state.status?.backends.find((name) => !state.status.backends_down.includes(name));
  return (
    Boolean(state.missingModel) &&
    (first ?? state.missingModel.backend) === state.missingModel.backend
  );
}
