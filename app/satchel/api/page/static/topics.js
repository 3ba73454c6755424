// The head of the course panel: making, renaming and deleting a topic.

import { api, path } from "./api.js";
import { open } from "./conversation.js";
import { reloadCourse } from "./course.js";
import { askFor, confirmed } from "./dialogs.js";
import { $, button, fill, h, iconButton, once } from "./dom.js";
import { testButton } from "./quiz.js";
import { currentTopic, state, update, watch } from "./state.js";
import { loadCourse } from "./teaching.js";

const SAMPLE_TOPIC = "mechanics";

/** The open session keeps its own topic. */
async function turnTo(topic) {
  if (state.stored) await open(null, { topic, mode: null });
  else update({ lesson: { ...state.lesson, topic } });
  await reloadCourse();
  return topic;
}

/** A topic that was renamed keeps its name, which a new one must then not take. */
function freeName(title) {
  let name = title;
  for (let n = 2; state.topics.some((each) => each.name === name); n++) name = `${title} ${n}`;
  return name;
}

async function create() {
  let topic;
  const save = async (title) => {
    topic =
      state.topics.find((each) => each.title === title) ??
      (await api.call("PATCH", path`topics/${freeName(title)}`, { title }));
  };
  return (await askFor("New topic", "Name", { accept: "Create", save })) && turnTo(topic.name);
}

/** The name of the topic that files go to. Null if there is none and the learner makes none. */
export const topicForFiles = async () => currentTopic() ?? (await create());

const addSample = once(async () => {
  await api.call("POST", path`topics/${SAMPLE_TOPIC}/sample`);
  await turnTo(SAMPLE_TOPIC);
});

async function rename(topic) {
  const save = (title) => api.call("PATCH", path`topics/${topic.name}`, { title });
  if (await askFor("Rename topic", "Title", { value: topic.title, save })) await reloadCourse();
}

/** Its course goes first, since the panel could not reach that afterwards. */
async function remove({ name, title }) {
  const isPublished = state.seat.teacher && (await loadCourse({ name }));
  const where = isPublished ? "every device, your learners' too" : "every device";
  const loss = `The files and questions of “${title}” are erased on ${where}. Its sessions stay.`;
  if (!(await confirmed("Delete this topic?", loss, "Delete"))) return;
  if (isPublished) await api.call("DELETE", path`courses/${name}`);
  await api.call("DELETE", path`topics/${name}`);
  await reloadCourse();
}

function showTopic() {
  const { topic } = state.course;
  const action = (picture, label, act) =>
    iconButton(picture, label, () => act(topic), { "data-key": label });
  fill(
    $("course"),
    h(
      "header",
      {},
      h("h2", { dir: "auto" }, topic?.title ?? "No topic"),
      topic &&
        !topic.teacher && [
          action("edit", "Rename topic", rename),
          action("bin", "Delete topic", remove),
        ],
    ),
    !topic && h("p.quiet", {}, "Choose or make a topic, and the tutor teaches from its files."),
    h(
      "div.buttons",
      {},
      testButton(),
      button("New topic", create),
      state.topics.length === 0 && button("Add the sample course", addSample),
    ),
  );
}

export const startTopics = () => watch(["course", "topics"], () => state.course && showTopic());
