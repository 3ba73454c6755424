// The course panel: due reviews, mastery and material.

import { api, path } from "./api.js";
import { beginTest, change } from "./conversation.js";
import { alertOf, askFor, confirmed, withdrawAlerts } from "./dialogs.js";
import { $, coalesced, count, day, fill, h, iconButton } from "./dom.js";
import { closeDrawers } from "./frame.js";
import { currentTopic, state, update, watch } from "./state.js";

const SAMPLE_TOPIC = "mechanics";

const picker = h("input", { type: "file", multiple: true, hidden: true });
let adding = null; // the name of the file that is being read
let shownTopic;

export const reloadCourse = coalesced(async () => {
  const name = (shownTopic = currentTopic());
  const [topics, due, progress] = await Promise.all([
    api.get("topics"),
    api.get("reviews"),
    name && api.find(path`progress/${name}`),
  ]);
  if (JSON.stringify(topics) !== JSON.stringify(state.topics)) update({ topics });
  showReviews(due);
  showMastery(progress);
  showMaterial();
});

function stepRow({ topic, step, mastery, attempts, due_at }, label) {
  const test = () => {
    closeDrawers();
    $("question").focus();
    return beginTest(topic, step);
  };
  const overdue = due_at && new Date(due_at) <= new Date();
  const when = overdue ? "review due" : `review on ${day(due_at)}`;
  return h(
    "li.step",
    {},
    h("span", {}, step),
    h("progress", { value: mastery, "aria-label": "Mastery" }),
    h("small", {}, attempts ? `${Math.round(100 * mastery)}% · ${when}` : "Not tried yet"),
    h(
      "button.plain",
      { onclick: test, "data-key": step, "aria-label": `${label}: ${step}` },
      label,
    ),
  );
}

function showReviews(due) {
  $("reviews").hidden = due.length === 0;
  fill(
    $("reviews"),
    h("h2", {}, "Due for review"),
    h(
      "ul",
      {},
      due.map((step) => stepRow(step, "Review")),
    ),
  );
}

function showMastery(progress) {
  $("mastery").hidden = !progress?.steps.length;
  if ($("mastery").hidden) return;
  fill(
    $("mastery"),
    h("h2", {}, "Mastery", h("span", {}, `${Math.round(100 * progress.mastery)}%`)),
    h(
      "ol",
      {},
      progress.steps.map((step) => stepRow(step, "Test me")),
    ),
  );
}

function showMaterial() {
  const topic = state.topics.find(({ name }) => name === currentTopic());
  const source = ({ name, chunks }) =>
    h(
      "li.source",
      {},
      h("span", {}, name),
      h("small", {}, count(chunks, "passage")),
      !topic.teacher &&
        iconButton("bin", `Remove ${name}`, () => remove(topic.name, name), { "data-key": name }),
    );
  const button = (label, onclick) =>
    h("button", { onclick, disabled: Boolean(adding), "data-key": label }, label);
  fill(
    $("material"),
    h("h2", {}, "Material"),
    topic
      ? h("ul", {}, topic.sources.map(source))
      : h("p.quiet", {}, "Choose or make a topic, and the tutor teaches from its files."),
    adding && h("p.quiet", { role: "status" }, `Reading ${adding}…`),
    h(
      "div.buttons",
      {},
      topic && !topic.teacher && button("Add files", () => picker.click()),
      button("New topic", newTopic),
      state.topics.length === 0 && button("Add the sample course", addSample),
    ),
    picker,
  );
}

async function choose(topic) {
  await change({ topic });
  await reloadCourse();
  return topic;
}

async function newTopic() {
  const name = await askFor("New topic", "Name", { accept: "Create" });
  if (!name) return null;
  if (!state.topics.some((each) => each.name === name))
    await api.call("PATCH", path`topics/${name}`, { title: name });
  return choose(name);
}

async function addSample() {
  await api.call("POST", path`topics/${SAMPLE_TOPIC}/sample`);
  await choose(SAMPLE_TOPIC);
}

async function addFiles(files) {
  const topic = currentTopic() ?? (await newTopic());
  withdrawAlerts("file");
  for (const file of topic ? files : []) {
    adding = file.name;
    showMaterial();
    await api
      .call("PUT", path`topics/${topic}/sources/${file.name}`, file)
      .catch(({ message }) => alertOf(message, "file"));
  }
  adding = null;
  picker.value = "";
  await reloadCourse();
}

async function remove(topic, source) {
  if (
    await confirmed(
      "Remove this source?",
      `“${source}” is erased from the topic on every device.`,
      "Remove",
    )
  ) {
    await api.call("DELETE", path`topics/${topic}/sources/${source}`);
    await reloadCourse();
  }
}

export function startCourse() {
  api.get("page/formats").then((suffixes) => (picker.accept = suffixes.join()));
  picker.onchange = () => addFiles([...picker.files]);
  document.ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  document.ondrop = (event) => {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    addFiles([...event.dataTransfer.files]);
  };
  watch(["session", "lesson"], () => currentTopic() !== shownTopic && reloadCourse());
}
