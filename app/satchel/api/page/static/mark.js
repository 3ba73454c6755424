// The mark of an answer, with the model answer, its passage and a way to overrule it.

import { api, path } from "./api.js";
import { reload } from "./conversation.js";
import { reloadCourse } from "./course.js";
import { announce } from "./dialogs.js";
import { h, icon, once } from "./dom.js";
import { reloadListing } from "./listing.js";
import { prose, written } from "./markdown.js";

export const VERDICTS = {
  correct: "Correct",
  partial: "Partly right",
  incorrect: "Not right",
  pending: "Waiting for a mark",
};
const BY_HAND = "application"; // as a mark's grader
const BY_TEACHER = "teacher";
const PICTURES = { correct: "tick", partial: "half", incorrect: "close", pending: "clock" };
const RULINGS = { correct: "Right", partial: "Partly", incorrect: "Wrong" };
const WAITING = "Your mastery stays as it is until a trusted backend, or you, can mark this.";
const ROOMY = matchMedia("(height > 760px)"); // for an open passage above the next question

export async function reloadMarks() {
  await Promise.all([reload(), reloadCourse()]);
  await reloadListing();
}

async function override({ id }, verdict) {
  await api.call("PATCH", path`marks/${id}`, { verdict });
  await reloadMarks();
  announce(`The mark is now: ${VERDICTS[verdict]}.`);
}

export function rulings(
  mark,
  rule = override,
  label = mark.verdict === "pending" ? "Mark it yourself" : "Change the mark",
) {
  const ruling = ([verdict, label]) =>
    h(
      "button",
      {
        onclick: once(() => verdict !== mark.verdict && rule(mark, verdict)),
        "aria-pressed": String(verdict === mark.verdict),
        "data-key": `${mark.id} ${verdict}`,
      },
      label,
    );
  return h(
    "div.rulings",
    { role: "group", "aria-label": label },
    h("small", { "aria-hidden": "true" }, label),
    Object.entries(RULINGS).map(ruling),
  );
}

export const verdictOf = ({ verdict, answered, counted, grader }) =>
  h(
    "p.verdict",
    {},
    icon(PICTURES[verdict]),
    h("strong", {}, answered ? VERDICTS[verdict] : "Not an answer"),
    grader === BY_HAND && h("small", {}, "Set by hand"),
    grader === BY_TEACHER && h("small", {}, "Marked by the teacher"),
    !counted && verdict !== "pending" && h("small", {}, "Not counted"),
  );

export const labelled = (label, text) =>
  text && h("p", {}, h("small", {}, `${label}: `), written(text));

export function passage({ id, source, location, text }, open) {
  const place = [source, location].filter(Boolean).join(" · ");
  const summary = h("summary", { "data-key": id }, place);
  const details = h("details.passage", { open }, summary, h("blockquote", { tabindex: 0 }, text));
  prose(text).then((rendered) => details.lastChild.replaceChildren(rendered));
  return details;
}

/** In the conversation, under the answer. Its passages stay as the `former` card had them. */
export function markCard(mark, outcomeId, former) {
  const { verdict, note, model_answer, citations } = mark;
  const wasOpen = (n) => former?.querySelectorAll("details")[n]?.open;
  return h(
    "div.grade",
    { "data-verdict": verdict, role: "group", "aria-label": "Mark" },
    h(
      "div",
      { id: outcomeId },
      verdictOf(mark),
      note && h("p", {}, written(note)),
      labelled("Model answer", model_answer),
      verdict === "pending" && h("p.quiet", {}, WAITING),
    ),
    citations.map((chunk, n) =>
      passage(chunk, wasOpen(n) ?? (n === 0 && verdict !== "correct" && ROOMY.matches)),
    ),
    rulings(mark),
  );
}

/** In a list, where it must say what was asked and answered. */
export const markedAnswer = (mark) =>
  h(
    "li.grade",
    { "data-verdict": mark.verdict },
    h("p", {}, h("strong", {}, written(mark.prompt))),
    labelled("Your answer", mark.answer),
    labelled("Model answer", mark.model_answer),
    mark.verdict !== "pending" && verdictOf(mark),
    rulings(mark),
  );
