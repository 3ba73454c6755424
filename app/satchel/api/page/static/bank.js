// The course panel's questions: adding, generating, exporting and looking through them.

import { api, path } from "./api.js";
import { reloadCourse } from "./course.js";
import { announce, confirmed } from "./dialogs.js";
import { $, button, count, fill, h, iconButton, once, saveFile } from "./dom.js";
import { reloadListing, showListing } from "./listing.js";
import { written } from "./markdown.js";
import { state, watch } from "./state.js";
import { pickFiles, readingNote } from "./uploads.js";

const GENERATED_AT_ONCE = 20;
const QUOTED_CHARS = 200;

const KINDS = {
  choice: "Choice",
  number: "Number",
  term: "Term",
  match: "Match",
  text: "Free text",
};
const ORIGINS = { generated: "written by a model", rule: "made by rule" };
const EXPORTS = { "as GIFT": "gift", "for Anki": "tsv" };

const notes = new Map(); // by topic, how generating is going or went
const generating = new Set();

function note(topic, text) {
  notes.set(topic, text);
  announce(text);
  showBank();
}

async function generate({ name }) {
  if (generating.has(name)) return;
  generating.add(name);
  note(name, "Making questions…");
  const route = path`topics/${name}/questions/generate`;
  const outcome = await api.call("POST", route, { count: GENERATED_AT_ONCE }).then(
    ({ length }) =>
      length ? `Made ${count(length, "question")}.` : "The material gave no new questions.",
    ({ message }) => message,
  );
  generating.delete(name);
  note(name, outcome);
  await reloadCourse();
}

async function download({ name, title }, ending) {
  const response = await api.fetch("GET", path`topics/${name}/question-files/questions.${ending}`);
  await saveFile(response, `${title}.${ending}`);
}

async function remove({ id, prompt }) {
  const quoted = prompt.length > QUOTED_CHARS ? `${prompt.slice(0, QUOTED_CHARS)}…` : prompt;
  const loss = `“${quoted}” is erased from the topic on every device.`;
  if (!(await confirmed("Remove this question?", loss, "Remove"))) return;
  await api.call("DELETE", path`questions/${id}`);
  announce("Removed the question.");
  await Promise.all([reloadListing(), reloadCourse()]);
}

/** With no answer, since whoever looks may be tested on it. */
function questionRow(question, teacher) {
  const { id, prompt, kind, origin, step } = question;
  const about = [KINDS[kind], ORIGINS[origin], step].filter(Boolean).join(" · ");
  const attributes = { "data-key": id, "aria-describedby": `prompt-${id}` };
  return h(
    "li.banked",
    {},
    h("div", { id: `prompt-${id}` }, written(prompt), h("small", {}, about)),
    !teacher && iconButton("bin", "Remove question", () => remove(question), attributes),
  );
}

const lookThrough = ({ name, teacher }) =>
  showListing("Questions", {
    load: () => api.get(path`topics/${name}/questions`),
    textOf: ({ prompt, step }) => `${prompt} ${step ?? ""}`,
    row: (question) => questionRow(question, teacher),
  });

function exports(topic) {
  const link = ([label, ending]) =>
    h(
      "button.plain",
      {
        onclick: once(() => download(topic, ending)),
        "aria-label": `Export ${label}`,
        "data-key": ending,
      },
      label,
    );
  return h("p.quiet", {}, "Export ", Object.entries(EXPORTS).map(link));
}

function showBank() {
  const { topic, questions } = state.course ?? {};
  $("questions").hidden = !topic;
  if (!topic) return;
  const hasMaterial = topic.sources.length > 0;
  const hint = hasMaterial
    ? "“Test me” makes some from the material."
    : "Add material, or a GIFT, Aiken, CSV or Excel file of questions.";
  const said = notes.get(topic.name) ?? (questions === 0 && hint);
  fill(
    $("questions"),
    h("h2", {}, "Questions", h("span", {}, questions.toLocaleString())),
    readingNote("questions") || (said && h("p.quiet", {}, said)),
    h(
      "div.buttons",
      {},
      !topic.teacher && button("Add a question file", () => pickFiles("questions")),
      hasMaterial && button("Generate", () => generate(topic)),
      questions > 0 && button("Look through", () => lookThrough(topic)),
    ),
    questions > 0 && exports(topic),
  );
}

export function startBank() {
  watch(["course", "reading"], showBank);
  watch(["id", "reading"], () => {
    for (const topic of notes.keys()) if (!generating.has(topic)) notes.delete(topic);
  });
}
