// Where marks and questions stand in the conversation, and where the focus goes between them.

import { announce } from "./dialogs.js";
import { $ } from "./dom.js";
import { VERDICTS, markCard } from "./mark.js";
import { closedQuestion, openQuestion } from "./question.js";
import { TUTOR, isTest, state } from "./state.js";

let form = { key: null, element: null }; // kept, so that no redrawing clears what is filled in
const cards = new Map(); // by the id of the reply

const outcomeId = ({ id }) => `outcome-${encodeURIComponent(id)}`;

/** The reply whose question waits for its answer. A hint after it leaves it open. */
function asker() {
  const last = state.messages.findLast(
    ({ question, mark, backend }) => question || mark?.answered || backend === TUTOR,
  );
  return isTest() && last?.question ? last : null;
}

/** The controls of the open question, which go at the very end of the conversation. */
export function questionForm() {
  const reply = asker();
  if (!reply || (state.live && reply !== state.messages.at(-1))) return null;
  const key = JSON.stringify([reply.id, reply.question]);
  if (form.key !== key)
    form = { key, element: openQuestion(reply.question, state.id, outcomeId(reply)) };
  return form.element;
}

/** What a reply shows besides its text, or in place of it. */
export function studyOf(message, messages) {
  const before = messages[messages.indexOf(message) - 1];
  const mark = message.role === "assistant" && before?.mark?.answered ? before.mark : null;
  const { question, backend } = message;
  const isOpen = message === messages.at(-1) && message === asker();
  // The text also serves where the answer is not loaded, or the next question has been removed.
  const isWhole = question ? Boolean(before) || message.depth === 0 : false;
  return { mark, question, isOpen, replacesText: backend === TUTOR && (isWhole || Boolean(mark)) };
}

function cardFor(reply, mark) {
  const { id } = reply;
  const look = JSON.stringify(mark);
  const former = cards.get(id);
  if (former?.look === look) return former.card;
  if (former?.verdict === "pending" && mark.verdict !== "pending" && !mark.overridden)
    announce(`Your answer to “${mark.prompt}” has its mark: ${VERDICTS[mark.verdict]}.`);
  const card = markCard(mark, outcomeId(reply), former?.card);
  cards.set(id, { look, card, verdict: mark.verdict });
  return card;
}

export function replyContent(message, body, { mark, question, isOpen, replacesText }) {
  return [
    mark && cardFor(message, mark),
    !replacesText && body,
    isOpen ? questionForm() : replacesText && question && closedQuestion(question),
  ];
}

/**
 * Tells of a reply that has ended. If the control that was used has gone, the focus moves to the
 * open question, whose name starts with the mark, so that a screen reader says both in order.
 */
export function present({ backend, text }) {
  const isLost = document.activeElement === document.body && isTest();
  const fields = isLost && questionForm()?.querySelector("fieldset");
  if (fields) (fields.querySelector("textarea") ?? fields).focus({ preventScroll: true });
  else if (isLost) $("question").focus();
  if (!fields || backend !== TUTOR) announce(text);
}
