// Loads what the course panel shows. Each of its sections watches `state.course`.

import { api, path } from "./api.js";
import { coalesced, differ } from "./dom.js";
import { currentTopic, state, update, watch } from "./state.js";

const REVIEWS_LOOK_MS = 15_000; // a review falls due with no event, also while a laptop sleeps

let loadedTopic;

export const reloadCourse = coalesced(async () => {
  const name = (loadedTopic = currentTopic());
  const [topics, due, progress, questions, pending] = await Promise.all([
    api.get("topics"),
    api.get("reviews"),
    name && api.find(path`progress/${name}`),
    name && api.find(path`page/topics/${name}/question-count`),
    api.get("marks/pending"),
  ]);
  if (differ(topics, state.topics)) update({ topics });
  if (name !== currentTopic()) return;
  const topic = topics.find((each) => each.name === name) ?? null;
  const course = { topic, due, progress, questions: questions ?? 0, pending };
  if (differ(course, state.course)) update({ course });
  // A session that is yet to be made is not given a topic that has been deleted.
  if (name && !topic && !state.stored) update({ lesson: { topic: null, mode: null } });
});

async function lookForReviews() {
  if (document.hidden || !state.status || !state.course) return;
  const due = await api.get("reviews").catch(() => state.course.due);
  if (differ(due, state.course.due)) await reloadCourse();
}

export function startCourse() {
  watch(["session", "lesson"], () => currentTopic() !== loadedTopic && reloadCourse());
  setInterval(lookForReviews, REVIEWS_LOOK_MS);
}
