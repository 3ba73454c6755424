// Where marks and questions stand in the conversation, and where the focus goes between them.

import { announce } from "./dialogs.js";
import { $, h, hasSelection } from "./dom.js";
import { VERDICTS, markCard } from "./mark.js";
import { written } from "./markdown.js";
import { closedQuestion, openQuestion } from "./question.js";
import { TUTOR, isTest, state } from "./state.js";

let form = { key: null, element: null }; // kept, so that no redrawing clears what is filled in
const cards = new Map(); // by the id of the message that shows them

const outcomeId = ({ id }) => `outcome-${encodeURIComponent(id)}`;

/** The last reply, if it left a question open. */
function asker() {
  const last = state.messages.findLast(({ role }) => role === "assistant");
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

/** What a message shows besides its text, or in place of it. */
export function studyOf(message, messages) {
  const { role, backend, question, asked, parent_id } = message;
  const before = messages[messages.indexOf(message) - 1];
  const isLast = message === messages.at(-1);
  // A mark stands in the reply to its answer, or under an answer that is left without one.
  const mark = role === "assistant" ? before?.mark : isLast && !state.live && message.mark;
  const isRemoved = asked && !question;
  const replacesText = backend === TUTOR && !isRemoved && Boolean(mark || question);
  return {
    mark: backend === TUTOR && !replacesText ? null : mark,
    isOpen: isLast && message === asker(),
    isOpening: !parent_id || before?.role === "assistant",
    replacesText,
  };
}

function cardFor(message, mark) {
  const { id } = message;
  const look = JSON.stringify(mark);
  const former = cards.get(id);
  if (former?.look === look) return former.card;
  if (former?.verdict === "pending" && mark.verdict !== "pending")
    announce(`Your answer to “${mark.prompt}” has its mark: ${VERDICTS[mark.verdict]}.`);
  const card = markCard(mark, outcomeId(message), former?.card);
  cards.set(id, { look, card, verdict: mark.verdict });
  return card;
}

/** What the tutor says ahead of a question, such as that it could not read the answer. */
function remark(reply) {
  const { content, question } = reply;
  const text = content.slice(0, Math.max(0, content.indexOf(question.prompt))).trim();
  return text && h("p", { id: outcomeId(reply) }, written(text));
}

export function contentOf(message, body, { mark, isOpen, replacesText }) {
  const { question } = message;
  const card = mark && cardFor(message, mark);
  if (message.role !== "assistant") return [body, card];
  if (!replacesText) return [card, body, isOpen && questionForm()];
  if (!question) return [card, h("p.quiet", {}, "There are no more questions for this.")];
  return [card || remark(message), (isOpen && questionForm()) || closedQuestion(question)];
}

/** Says whether there is an open question to take the focus. */
export function focusQuestion() {
  const fields = questionForm()?.querySelector("fieldset");
  (fields?.querySelector("textarea") ?? fields)?.focus({ preventScroll: true });
  return Boolean(fields);
}

/**
 * Tells of a reply that has ended. If the control that was used has gone, the focus moves to the
 * open question, whose name starts with the mark, so that a screen reader says both in order.
 */
export function present({ backend, text }) {
  const isLost = document.activeElement === document.body && isTest() && !hasSelection();
  const isAsked = isLost && focusQuestion();
  if (isLost && !isAsked) $("question").focus();
  if (!isAsked || backend !== TUTOR) announce(text);
}
