// A learner's course: sharing progress with its teacher, seeing what that is, and leaving.

import { api, path } from "./api.js";
import { reloadClass } from "./class.js";
import { reloadCourse } from "./course.js";
import { announce, confirmed } from "./dialogs.js";
import { button, count, h, moment, once, plainButton } from "./dom.js";
import { showListing } from "./listing.js";
import { labelled, verdictOf } from "./mark.js";
import { written } from "./markdown.js";

const route = ({ name }) => path`topics/${name}/sharing`;

export async function loadSharing(topic) {
  const { shared, unsent } = (await api.find(route(topic))) ?? {};
  return { shared, waits: unsent > 0 };
}

const terms = (teacher) => [
  h("p", {}, `For this course alone, ${teacher} sees:`),
  h(
    "ul",
    {},
    h("li", {}, "which questions and steps you tried, when, and each mark;"),
    h(
      "li",
      {},
      "what you typed in a question's own box, where a teacher may have to check its mark;",
    ),
    h("li", {}, "the concepts that the tutor found you lack."),
  ),
  h("p", {}, "Nothing that you type in the message box is shared, and other learners see nothing."),
];

/** One answer, as both the learner and the teacher see it. */
export const sharedAnswer = (answer, ...more) =>
  h(
    "li.grade",
    { "data-verdict": answer.verdict },
    h("p", {}, h("strong", {}, written(answer.prompt || answer.step))),
    h(
      "p.quiet",
      {},
      [answer.prompt && answer.step, moment(answer.created_at)].filter(Boolean).join(" · "),
    ),
    labelled("Answer", answer.answer) ||
      h("p.quiet", {}, "The words of this answer are not shared."),
    verdictOf({ ...answer, answered: true, counted: true, grader: answer.marked_by }),
    more,
  );

async function share(topic) {
  const since = h(
    "p",
    {},
    "It covers what you have done so far. You can stop at any time, which erases it.",
  );
  if (!(await confirmed("Share your progress?", [...terms(topic.teacher), since], "Share"))) return;
  await api.call("PUT", route(topic));
  announce("Your progress is shared.");
  await reloadClass();
}

async function withdraw(topic) {
  const loss = `What you shared is erased from the server and from the devices of ${topic.teacher}. You keep your own progress.`;
  if (!(await confirmed("Stop sharing?", loss, "Stop sharing"))) return;
  await api.call("DELETE", route(topic));
  announce("Your progress is not shared.");
  await reloadClass();
}

const showShared = once(async (topic) => {
  const { answers, gaps } = await api.get(route(topic));
  const lacking = gaps.length ? `these concepts that you lack: ${gaps.join(", ")}` : "nothing else";
  await showListing(`What ${topic.teacher} sees`, {
    load: () => answers.toReversed(),
    textOf: ({ prompt, step, answer }) => `${prompt} ${step} ${answer ?? ""}`,
    row: (answer) => sharedAnswer(answer),
    head: h(
      "p",
      {},
      `Your account's name, ${count(answers.length, "answer")} as listed below with the mastery that follows from them, and ${lacking}. No chat is shared.`,
    ),
  });
});

async function leave({ name, title }) {
  const loss = `“${title}” is erased from your devices, and so is what you shared with its teacher. Your chats and progress stay. Only the teacher can enrol you again.`;
  if (!(await confirmed("Leave this course?", loss, "Leave"))) return;
  await api.call("POST", path`topics/${name}/leave`);
  announce(`You have left ${title}.`);
  await reloadCourse();
}

export function sharingControls(topic, { shared, waits }) {
  const standing = shared
    ? `You share your progress with ${topic.teacher}.`
    : `This is a course from ${topic.teacher}, who does not see your progress.`;
  const delay = shared ? "The latest goes" : "Your withdrawal takes effect";
  const first = shared
    ? h("button", { onclick: () => showShared(topic), "data-key": "share" }, "See what is shared")
    : h("button", { onclick: () => share(topic), "data-key": "share" }, "Share progress");
  return [
    h("p.quiet", {}, standing, waits && ` ${delay} with your next sync or pack.`),
    h("div.buttons", {}, first),
    shared && plainButton("Stop sharing", () => withdraw(topic)),
    plainButton("Leave the course", () => leave(topic)),
  ];
}
