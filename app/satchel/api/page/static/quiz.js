// "Test me": a session in which the tutor asks first.

import { api, path } from "./api.js";
import { begin, open } from "./conversation.js";
import { alertOf } from "./dialogs.js";
import { h, once } from "./dom.js";
import { closeDrawers } from "./frame.js";
import { currentTopic, hasModel, isTest, state } from "./state.js";
import { focusQuestion } from "./study.js";

const TITLE_CHARS = 200;
const NOTHING_TO_ASK =
  "No question could be made for this without a model. Add a question file, or more material.";

const titled = (kind, subject) =>
  `${kind}: ${[...subject.replace(/\s+/g, " ")].slice(0, TITLE_CHARS).join("")}`;

/** Whether this very test is open, and still at its first question. */
function isUntouched({ topic, title }) {
  const { session, messages, live } = state;
  const isBegun = live || messages.length > 0;
  const isAnswered = messages.some(({ role }) => role === "user");
  return session?.title === title && session.topic === topic && isTest() && isBegun && !isAnswered;
}

const launch = once(async (settings) => {
  const { topic, validation_target: step } = settings;
  // With no question the tutor would turn to a model, and wait for its download.
  if (
    topic &&
    !hasModel() &&
    !(await api.call("POST", path`topics/${topic}/questions/next`, { step }))
  )
    return alertOf(NOTHING_TO_ASK);
  if (isUntouched(settings)) {
    closeDrawers();
    return focusQuestion();
  }
  const { id } = await api.call("POST", "sessions", settings);
  closeDrawers();
  document.activeElement.blur(); // so that the first question takes the focus
  await open(id);
  await begin(id);
});

export const testStep = ({ topic, step }) =>
  launch({ topic: topic || null, validation_target: step, title: titled("Test", step) });

/** For the whole of the topic on screen, if it has anything to ask about. */
export function testButton() {
  const { topic, questions } = state.course ?? {};
  if (!topic || topic.name !== currentTopic()) return null;
  const settings = { topic: topic.name, mode: "quiz", title: titled("Quiz", topic.title) };
  const onclick = () => launch(settings);
  const canAsk = questions > 0 || topic.sources.length > 0;
  return canAsk && h("button.primary", { onclick, "data-key": "test" }, "Test me");
}
