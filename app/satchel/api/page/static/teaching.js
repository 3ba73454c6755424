// A teacher's own topic: publishing it, and enrolling its learners.

import { api, path } from "./api.js";
import { reloadClass } from "./class.js";
import { announce, confirmed, field, submitted } from "./dialogs.js";
import { button, count, h, iconButton, once, plainButton } from "./dom.js";
import { enrol, invite } from "./invitations.js";
import { reloadListing, showListing } from "./listing.js";
import { showReport } from "./report.js";

export const loadCourse = async ({ name }) =>
  (await api.get("courses")).find(({ topic }) => topic === name) ?? null;

const publish = once(async ({ name }, control) => {
  control.textContent = "Publishing…";
  try {
    await api.call("PUT", path`courses/${name}`);
    announce("Published.");
  } finally {
    await reloadClass();
    control.textContent = control.dataset.label;
  }
});

async function unpublish({ name, title }) {
  const loss = `“${title}” is erased from your learners' devices. You keep the topic, and they stay enrolled.`;
  if (!(await confirmed("Unpublish this course?", loss, "Unpublish"))) return;
  await api.call("DELETE", path`courses/${name}`);
  announce("Unpublished.");
  await reloadClass();
}

async function askToEnrol(topic) {
  const box = h("textarea", {
    required: true,
    rows: 3,
    spellcheck: "false",
    autocapitalize: "off",
  });
  const names = () =>
    box.value
      .split(/[\n\t,;]/)
      .map((name) => name.trim())
      .filter(Boolean);
  const content = field("Account names", box, "Put commas between them, or each on its own line.");
  const save = () => enrol(topic.name, names());
  if (await submitted("Enrol learners", content, { accept: "Enrol", save }))
    announce(`Enrolled ${count(names().length, "learner")}.`);
  await reloadListing();
}

async function unenrol({ name, title }, learner) {
  const loss = `“${title}” is erased from their devices, and they leave your report. Their chats and progress stay theirs.`;
  if (!(await confirmed(`Unenrol ${learner}?`, loss, "Unenrol"))) return;
  await api.call("DELETE", path`courses/${name}/learners/${learner}`);
  announce(`Unenrolled ${learner}.`);
  await reloadListing();
}

const showLearners = once(async (topic) => {
  const { may_invite } = await api.get("hub");
  await showListing("Learners", {
    load: () => api.get(path`courses/${topic.name}/learners`),
    textOf: (learner) => learner,
    row: (learner) =>
      h(
        "li.banked",
        {},
        h("div", {}, learner),
        iconButton("bin", `Unenrol ${learner}`, () => unenrol(topic, learner), {
          "data-key": learner,
        }),
      ),
    head: h(
      "div.actions",
      {},
      may_invite &&
        button(
          "Invite",
          once(() => invite().finally(reloadListing)),
        ),
      button("Enrol", () => askToEnrol(topic)),
    ),
  });
});

function standingOf(course) {
  if (!course) return "Only you have this topic.";
  if (!course.up_to_date) return "Your learners do not have your latest changes.";
  return course.pending ? "Published, and waiting to be sent." : "Published and up to date.";
}

export function teachingControls(topic, course) {
  const label = course ? "Update" : "Publish";
  const onclick = ({ currentTarget }) => publish(topic, currentTarget);
  return [
    h("p.quiet", {}, standingOf(course)),
    h(
      "div.buttons",
      {},
      !course?.up_to_date &&
        h("button", { onclick, "data-key": "publish", "data-label": label }, label),
      course && [
        button("Learners", () => showLearners(topic)),
        button("Report", () => showReport(topic)),
      ],
    ),
    course && plainButton("Unpublish", () => unpublish(topic)),
  ];
}
