// Files that are picked or dropped: course material, and question files.

import { api, path } from "./api.js";
import { reloadCourse } from "./course.js";
import { alertOf, announce, showNote, withdrawAlerts } from "./dialogs.js";
import { $, count, h } from "./dom.js";
import { state, update } from "./state.js";
import { topicForFiles } from "./topics.js";

const DROPPED_QUESTIONS = /\.(gift|csv|tsv|xlsx)$/i;
const SHOWN_SKIPS = 200;

const ROUTES = { material: "sources", questions: "question-files" };

let uploading = Promise.resolve(); // files that come meanwhile wait their turn

export const pickFiles = (kind) => $(`pick-${kind}`).click();

export const readingNote = (kind) =>
  state.reading?.kind === kind && h("p.quiet", {}, `Reading ${state.reading.name}…`);

async function upload(topic, file, kind) {
  update({ reading: { name: file.name, kind } });
  announce(`Reading ${file.name}.`);
  try {
    const route = path`topics/${topic}/${ROUTES[kind]}/${file.name}`;
    const report = await api.call("PUT", route, file);
    announce(`Added ${file.name}.`);
    return kind === "questions" && questionReport(file.name, report);
  } catch ({ message }) {
    alertOf(message, "file");
  } finally {
    update({ reading: null });
  }
}

function questionReport(name, { added, unchanged, skipped }) {
  const tally = [
    `${count(added.length, "question")} added`,
    unchanged > 0 && `${unchanged.toLocaleString()} already there`,
    skipped.length > 0 && `${skipped.length.toLocaleString()} skipped`,
  ];
  const skip = ({ line, reason }) => h("li", {}, h("strong", {}, `Line ${line}: `), reason);
  return h(
    "div",
    {},
    h("p", {}, h("strong", {}, `${name}: `), `${tally.filter(Boolean).join(", ")}.`),
    skipped.length > 0 && h("ul", {}, skipped.slice(0, SHOWN_SKIPS).map(skip)),
    skipped.length > SHOWN_SKIPS && h("p.quiet", {}, `These are the first ${SHOWN_SKIPS}.`),
  );
}

async function addFiles(files, kindOf) {
  const topic = await topicForFiles();
  if (!topic) return;
  withdrawAlerts("file");
  const reports = [];
  for (const file of files)
    reports.push(await (uploading = uploading.then(() => upload(topic, file, kindOf(file)))));
  await reloadCourse();
  if (reports.some(Boolean)) await showNote("Questions", reports.filter(Boolean));
}

export async function startUploads() {
  document.ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  document.ondrop = (event) => {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    const kindOf = ({ name }) => (DROPPED_QUESTIONS.test(name) ? "questions" : "material");
    addFiles([...event.dataTransfer.files], kindOf);
  };
  for (const kind of Object.keys(ROUTES)) {
    $(`pick-${kind}`).onchange = ({ target }) => {
      addFiles([...target.files], () => kind);
      target.value = "";
    };
  }
  for (const [kind, suffixes] of Object.entries(await api.get("page/formats")))
    $(`pick-${kind}`).accept = suffixes.join();
}
