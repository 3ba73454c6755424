// Files that are picked or dropped: course material, and question files.

import { api, ApiError, events, path, UNREACHABLE } from "./api.js";
import { reloadCourse } from "./course.js";
import { alertOf, announce, showNote, withdrawAlerts } from "./dialogs.js";
import { $, count, h } from "./dom.js";
import { askEncoding, askIfExists, askKind, askPassword } from "./file-dialogs.js";
import { state, update } from "./state.js";
import { topicForFiles } from "./topics.js";

const GIFT = /\.gift$/i;
const SPREADSHEET = /\.(csv|tsv|xlsx)$/i;
const QUESTION_HEADER = /^(?=.*\bquestion\b).*\banswer\b/i;
const SHOWN_REMARKS = 200;

const ROUTES = { material: "sources", questions: "question-files" };

let uploading = Promise.resolve();

export const pickFiles = (kind) => $(`pick-${kind}`).click();

export function readingNote(kind) {
  if (state.reading?.kind !== kind) return null;
  const { name, done, total } = state.reading;
  return h(
    "p.quiet",
    {},
    total ? `Reading ${name}: ${done} of ${count(total, "page")}` : `Reading ${name}…`,
    total && h("progress", { value: done, max: total, "aria-label": `Reading ${name}` }),
  );
}

/** Resolves to the report, or to a refusal with its `reason` and `message`. */
async function send(topic, file, kind, { password, ...options }) {
  const reading = { name: file.name, kind };
  const query = new URLSearchParams(options);
  const route = `${path`topics/${topic}/${ROUTES[kind]}/${file.name}`}?${query}`;
  const headers = password ? { "X-Password": encodeURIComponent(password) } : {};
  update({ reading });
  try {
    const response = await api.fetch("PUT", route, { body: file, headers });
    if (!options.stream) return await response.json();
    for await (const event of events(response)) {
      if (event.type === "error") return event;
      if (event.type === "done") return event.report.refused[0] ?? event.report;
      update({ reading: { ...reading, done: event.done, total: event.total } });
    }
  } catch (error) {
    if (error instanceof ApiError) return error;
  } finally {
    update({ reading: null });
  }
  return { message: UNREACHABLE };
}

/** The option that would overcome a refusal, and how to ask for it. */
const REMEDIES = {
  exists: ["if_exists", askIfExists],
  encoding: ["encoding", askEncoding],
  locked: ["password", askPassword],
  wrong_password: ["password", askPassword],
};

/** Resolves to what the learner should be shown of it, if anything. */
async function upload(topic, file, kind) {
  announce(`Reading ${file.name}.`);
  const options = kind === "material" ? { if_exists: "refuse", stream: true } : {};
  let outcome;
  while (REMEDIES[(outcome = await send(topic, file, kind, options)).reason]) {
    const [option, ask] = REMEDIES[outcome.reason];
    options[option] = await ask(file, option in options);
    if (options[option] === null) return announce(`${file.name} was not added.`);
  }
  if (outcome.message) return alertOf(outcome.message, "file");
  announce(`Added ${file.name}.`);
  return (kind === "questions" ? questionReport : materialReport)(file.name, outcome);
}

function report(name, summary, remarks) {
  const item = ([place, text]) => h("li", {}, place && h("strong", {}, `${place}: `), text);
  return h(
    "div",
    {},
    h("p", {}, h("strong", {}, `${name}: `), summary),
    remarks.length > 0 && h("ul", {}, remarks.slice(0, SHOWN_REMARKS).map(item)),
    remarks.length > SHOWN_REMARKS && h("p.quiet", {}, `These are the first ${SHOWN_REMARKS}.`),
  );
}

function materialReport(name, { unchanged: [held], warnings }) {
  if (!held && warnings.length === 0) return null;
  const outcome = held ? `already there${held === name ? "" : ` as ${held}`}` : "added";
  const remarks = warnings.map(({ location, message }) => [location, message]);
  return report(name, `${outcome}${remarks.length > 0 ? ", but take note:" : "."}`, remarks);
}

function questionReport(name, { added, unchanged, skipped }) {
  const tally = [
    `${count(added.length, "question")} added`,
    unchanged > 0 && `${unchanged.toLocaleString()} already there`,
    skipped.length > 0 && `${skipped.length.toLocaleString()} skipped`,
  ];
  const remarks = skipped.map(({ line, reason }) => [`Line ${line}`, reason]);
  return report(name, `${tally.filter(Boolean).join(", ")}.`, remarks);
}

async function addFiles(files, kindOf) {
  const topic = await topicForFiles();
  if (!topic) return;
  withdrawAlerts("file");
  const kinds = [];
  for (const file of files) kinds.push(await kindOf(file));
  const reports = [];
  for (const [n, file] of files.entries())
    if (kinds[n]) reports.push(await upload(topic, file, kinds[n]));
  await reloadCourse();
  const title = kinds.includes("material") ? "Files" : "Questions";
  if (reports.some(Boolean)) await showNote(title, reports.filter(Boolean));
}

/** Files that come meanwhile wait their turn, and so do their dialogs. */
function enqueue(files, kindOf) {
  const add = () => addFiles(files, kindOf);
  uploading = uploading.then(add, add);
}

async function droppedKind(file) {
  if (!SPREADSHEET.test(file.name)) return GIFT.test(file.name) ? "questions" : "material";
  const head = file.slice(0, 1024).text();
  return QUESTION_HEADER.test(await head.catch(() => "")) ? "questions" : askKind(file);
}

export async function startUploads() {
  document.ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  document.ondrop = (event) => {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    enqueue([...event.dataTransfer.files], droppedKind);
  };
  for (const kind of Object.keys(ROUTES)) {
    $(`pick-${kind}`).onchange = ({ target }) => {
      enqueue([...target.files], () => kind);
      target.value = "";
    };
  }
  for (const [kind, suffixes] of Object.entries(await api.get("page/formats")))
    $(`pick-${kind}`).accept = suffixes.join();
}
