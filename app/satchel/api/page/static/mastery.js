// The course panel's reviews that are due, and its mastery of each step.

import { api, path } from "./api.js";
import { $, count, day, fill, h, percent, plainButton } from "./dom.js";
import { closeListing, showListing } from "./listing.js";
import { markedAnswer } from "./mark.js";
import { testStep } from "./quiz.js";
import { state, watch } from "./state.js";

const SHOWN_STEPS = 6;
const SHOWN_REVIEWS = 3;

function nextReview({ topic, step, due_at }) {
  if (state.course.due.some((each) => each.topic === topic && each.step === step))
    return "review due";
  const time = new Date(due_at);
  return time.toDateString() === new Date().toDateString()
    ? `due ${time.toLocaleTimeString([], { timeStyle: "short" })}`
    : `due ${day(time)}`;
}

function stepRow(progress, label) {
  const { topic, step, mastery, attempts } = progress;
  const other = topic !== state.course.topic?.name && state.topics.find((t) => t.name === topic);
  const onclick = () => {
    closeListing();
    return testStep(progress);
  };
  return h(
    "li.step",
    {},
    h("span", { dir: "auto" }, other && `${other.title}: `, step),
    h("progress", { value: mastery, "aria-hidden": "true" }),
    h("small", {}, attempts ? `${percent(mastery)} · ${nextReview(progress)}` : "Not tried yet"),
    h(
      "button.plain",
      { onclick, "data-key": `${topic} ${step}`, "aria-label": `${label}: ${step}` },
      label,
    ),
  );
}

/** Some of the steps, and the way to the rest. */
function stepList(shown, steps, noun, label) {
  const row = (step) => stepRow(step, label);
  const title = `All ${count(steps.length, noun)}`;
  const showAll = () => showListing(title, { load: () => steps, textOf: (s) => s.step, row });
  return [h("ul", {}, shown.map(row)), shown.length < steps.length && plainButton(title, showAll)];
}

function showReviews() {
  const { due } = state.course;
  $("reviews").hidden = due.length === 0;
  fill(
    $("reviews"),
    h("h2", {}, "Due for review"),
    stepList(due.slice(0, SHOWN_REVIEWS), due, "review", "Review"),
  );
}

/** Those around the step that is being asked about, or else around the first not mastered. */
function nearbySteps({ steps, current_step }) {
  const asked = state.messages.findLast(({ mark }) => mark?.counted)?.mark.step;
  const inHand = state.session?.validation_target ?? asked ?? current_step;
  const at = steps.findIndex(({ step }) => step === inHand);
  const first = Math.max(0, Math.min(at - 1, steps.length - SHOWN_STEPS));
  return steps.slice(first, first + SHOWN_STEPS);
}

const showMarks = (topic) =>
  showListing("Your answers", {
    load: async () => (await api.get(path`progress/${topic}/marks`)).reverse(),
    textOf: ({ prompt, answer }) => `${prompt} ${answer}`,
    row: markedAnswer,
  });

function showMastery() {
  const { topic, progress } = state.course;
  $("mastery").hidden = !topic || !progress?.steps.length;
  if ($("mastery").hidden) return;
  fill(
    $("mastery"),
    h("h2", {}, "Mastery", h("span", {}, percent(progress.mastery))),
    stepList(nearbySteps(progress), progress.steps, "step", "Test me"),
    progress.steps.some(({ attempts }) => attempts > 0) &&
      plainButton("Your answers", () => showMarks(topic.name)),
  );
}

export function startMastery() {
  watch(["course"], showReviews);
  watch(["course", "messages"], () => state.course && showMastery());
}
