// The course panel's answers that wait for a mark, of every topic.

import { api } from "./api.js";
import { announce } from "./dialogs.js";
import { $, count, fill, h, once, plainButton } from "./dom.js";
import { showListing } from "./listing.js";
import { markedAnswer, reloadMarks } from "./mark.js";
import { state, watch } from "./state.js";

const SHOWN_ANSWERS = 2;

let note = null;

function say(text) {
  note = text;
  announce(text);
  showPending();
}

const markNow = once(async () => {
  say("Marking…");
  const outcome = await api.call("POST", "marks/pending").then(
    ({ length }) =>
      length
        ? `Marked ${count(length, "answer")}.`
        : "No backend that is trusted to mark gave a verdict. Try later, or give your own.",
    ({ message }) => message,
  );
  await reloadMarks();
  say(outcome);
});

const newestFirst = () => state.course.pending.toReversed();

const showAll = () =>
  showListing("Waiting for a mark", {
    load: newestFirst,
    textOf: ({ prompt, answer }) => `${prompt} ${answer}`,
    row: markedAnswer,
  });

function showPending() {
  const pending = newestFirst();
  if (pending.length === 0) note = null;
  fill(
    $("pending"),
    h("h2", {}, "Waiting for a mark", h("span", {}, pending.length.toLocaleString())),
    h("ul", {}, pending.slice(0, SHOWN_ANSWERS).map(markedAnswer)),
    note && h("p.quiet", {}, note),
    plainButton("Mark now", markNow),
    pending.length > SHOWN_ANSWERS &&
      plainButton(`All ${count(pending.length, "answer")}`, showAll),
  );
  // The focus is not lost with the last one.
  if (pending.length === 0 && $("pending").contains(document.activeElement)) $("panel").focus();
  $("pending").hidden = pending.length === 0;
}

export const startPending = () => watch(["course"], showPending);
