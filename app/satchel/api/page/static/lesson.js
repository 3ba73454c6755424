// The topic and mode under the message box. They change only when the learner asks.

import { change, endLesson, open } from "./conversation.js";
import { $, fill, h } from "./dom.js";
import { owned } from "./seat.js";
import { currentMode, currentTopic, state, watch } from "./state.js";

const key = () => owned(`lesson ${location.pathname}`);

/** What this tab last showed, or else any tab. On a first visit, the first topic. */
export function lastLesson(topics) {
  const kept = sessionStorage.getItem(key()) ?? localStorage.getItem(key());
  return kept ? JSON.parse(kept) : { topic: topics[0]?.name ?? null, mode: null };
}

function remember() {
  for (const storage of [sessionStorage, localStorage])
    storage.setItem(key(), JSON.stringify(state.lesson));
}

/** A session's sources and marks belong to its topic, so another topic gets a new session. */
function chooseTopic(topic) {
  if (!topic) return endLesson();
  const { session, messages, lesson } = state;
  const isTaken = session?.validation_target || (session?.topic && messages.length > 0);
  return isTaken ? open(null, { ...lesson, topic }) : change({ topic });
}

function showLesson() {
  const topic = currentTopic();
  const titles = new Map([
    ...(topic ? [[topic, topic]] : []),
    ...state.topics.map((each) => [each.name, each.title]),
  ]);
  const options = JSON.stringify([...titles]);
  if ($("topic").dataset.options !== options) {
    $("topic").dataset.options = options;
    fill(
      $("topic"),
      h("option", { value: "" }, "No topic"),
      [...titles].map(([value, title]) => h("option", { value }, title)),
    );
  }
  $("topic").value = topic ?? "";
  $("mode").value = currentMode();
}

export function startLesson() {
  $("topic").onchange = ({ target }) => chooseTopic(target.value);
  $("mode").onchange = ({ target: { value: mode } }) =>
    mode === "chat" ? endLesson() : change({ mode });
  watch(["session", "lesson", "topics"], showLesson);
  watch(["lesson"], remember);
}
