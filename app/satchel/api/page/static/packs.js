// The memory stick: making and opening packs, and on the server's computer kits and answers.

import { api } from "./api.js";
import { field, showNote, submitted, tick } from "./dialogs.js";
import { checkbox, count, exactInput, h, saveFile } from "./dom.js";
import { courseTicks, enrol, issue, largeCode, nameField, nameIn } from "./invitations.js";
import { changingSeat } from "./seat.js";
import { state } from "./state.js";

const resultOf = (response) => JSON.parse(response.headers.get("Satchel-Result"));

const megabytes = (bytes) => `${Math.ceil(bytes / 1e6).toLocaleString()} MB`;

const paragraphs = (...texts) => texts.filter(Boolean).map((text) => h("p", {}, text));

/** With no `total`, a bar that only shows that work goes on. */
const gauge = (text, done, total) => [
  text,
  h("progress", { value: total && done, max: total, "aria-label": text }),
];

export async function makePack() {
  const name = `${state.seat.owner}.pack`;
  const response = await api.fetch("POST", "packs");
  await saveFile(response, name);
  const { changes } = resultOf(response);
  await showNote(
    "Your pack is ready",
    paragraphs(
      `${name} is among your downloads. It holds ${count(changes, "change")}, and asks for what is new.`,
      "Copy it to the stick for your teacher. When the answer comes back, choose “Open a pack”.",
    ),
  );
}

function showUnpacked({ account, kit, received, pending, courses, models, notice }) {
  const list = (items) => new Intl.ListFormat("en").format(items);
  return showNote(
    kit ? `Signed in as ${account}` : "The pack is open",
    paragraphs(
      notice ?? (!kit && `It brought ${count(received, "change")}.`),
      courses.length > 0 && `Your courses: ${list(courses)}.`,
      models.length > 0 && `Installed ${list(models)}.`,
      pending > 0 && `Your next pack will carry ${count(pending, "change")}.`,
    ),
  );
}

/** Either `kind` takes both, but only a kit's form starts with a box for the code. */
export function openPack(kind) {
  const file = h("input", { type: "file", required: true });
  const code = exactInput({ class: "code" });
  const codeField = field("Code of the kit", code, "Whoever made the kit gives you this.");
  codeField.hidden = kind !== "kit";
  file.onchange = () => (codeField.hidden &&= !/\.kit$/i.test(file.value));
  const save = (tell) =>
    api
      .upload("packs/open", file.files[0], {
        // A header takes no other letters, and no code has them.
        headers: {
          "Kit-Code": code.value
            .normalize("NFKC")
            .replace(/[^ -~]/g, " ")
            .trim(),
        },
        progress: (done, total) =>
          tell(...(done < total ? gauge("Copying…", done, total) : gauge("Unpacking…"))),
      })
      .catch((error) => {
        codeField.hidden &&= !/\bcode\b/.test(error.message);
        throw error;
      });
  const content = [field("File on the stick", file), codeField];
  return changingSeat(async () => {
    const outcome = await submitted(`Open a ${kind}`, content, { accept: "Open", save });
    if (outcome) await showUnpacked(outcome);
  });
}

function counted(response, progress) {
  const total = Number(response.headers.get("Content-Length"));
  let done = 0;
  const transform = (chunk, next) => {
    progress((done += chunk.length), total);
    next.enqueue(chunk);
  };
  return new Response(response.body.pipeThrough(new TransformStream({ transform })));
}

/** Before its kit is made, so that the course is in it. Only an account that exists can be. */
const enrolEarly = (topic, name) =>
  enrol(topic, [name]).catch(async (error) => {
    if (error.code !== "invalid_input") throw error;
    await enrol(topic, [(await issue(name)).name]);
  });

export async function makeKit() {
  const name = nameField("Learner's name");
  const [[ticks, chosenTopics], known] = await Promise.all([courseTicks(), api.get("models")]);
  const models = known.filter(({ path }) => path);
  const boxes = models.map((each) => checkbox({ value: each.name }));
  const save = async (tell) => {
    tell(...gauge("Making the kit…"));
    for (const topic of chosenTopics()) await enrolEarly(topic, nameIn(name));
    const chosen = boxes.filter(({ checked }) => checked).map(({ value }) => value);
    const body = { name: nameIn(name), models: chosen };
    const response = await api.fetch("POST", "packs/kits", { body });
    const kit = resultOf(response);
    const progress = (done, total) => tell(...gauge("Saving…", done, total));
    await saveFile(counted(response, progress), `${kit.account}.kit`);
    return kit;
  };
  const content = [
    h(
      "p",
      {},
      "A kit sets up a laptop that has no network, with its learner's account and courses.",
    ),
    name,
    ...ticks,
    ...models.map((each, n) =>
      tick(`Add the model ${each.name} (${megabytes(each.size)})`, boxes[n]),
    ),
  ];
  const kit = await submitted("Make a kit", content, { accept: "Make the kit", save });
  if (!kit) return;
  await showNote(`Code of the kit for ${kit.account}`, [
    largeCode(kit.code),
    ...paragraphs(
      "Write this code down, and keep it apart from the stick. It is not shown again.",
      `Copy ${kit.account}.kit from your downloads to the stick.`,
      kit.notice,
    ),
  ]);
}

/** Resolves to its row in the summary. A pack that is refused holds up no other. */
async function answer(file) {
  const row = (...said) => h("li", {}, h("strong", {}, `${file.name}: `), said);
  try {
    const response = await api.fetch("POST", "packs/answer", { body: file });
    const { account, accepted, rejected, notice } = resultOf(response);
    await saveFile(response, file.name);
    const refusals = rejected > 0 ? `, ${rejected.toLocaleString()} refused` : "";
    return row(`${count(accepted, "new change")} from ${account}${refusals}. `, notice);
  } catch ({ message }) {
    return row(h("span.failed", {}, message));
  }
}

export async function answerPacks() {
  const files = h("input", { type: "file", required: true, multiple: true });
  const save = async (tell) => {
    const rows = [];
    for (const file of files.files) {
      tell(...gauge(`Answering ${file.name}…`, rows.length, files.files.length));
      rows.push(await answer(file));
    }
    return rows;
  };
  const hint = "Choose all of them at once. If the browser asks, allow several downloads.";
  const content = field("Packs on the stick", files, hint);
  const rows = await submitted("Answer packs", content, { accept: "Answer", save });
  if (!rows) return;
  const answered = rows.filter((row) => !row.querySelector(".failed")).length;
  await showNote(`Answered ${answered} of ${count(rows.length, "pack")}`, [
    answered > 0 && h("p", {}, "Copy the answers from your downloads to the stick."),
    h("ul", {}, rows),
  ]);
}
