// A question that the tutor asks, with the controls that answer it.
//
// What they send is the message that a learner could have typed.

import { api, path } from "./api.js";
import { send } from "./conversation.js";
import { announce } from "./dialogs.js";
import { fill, h, once, sends } from "./dom.js";
import { draftOf, keepDraft, recoverDraft } from "./drafts.js";
import { passage } from "./mark.js";
import { hasFormula, written } from "./markdown.js";
import { hasModel, idle, state } from "./state.js";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const SKIP = "Skip this question.";
const HINT = "Give me a hint, please.";

const PLACEHOLDERS = { number: "A number, with its unit", term: "A word or a few" };

const lettered = (text, n) => [LETTERS[n] && h("b", {}, LETTERS[n]), written(text)];
const letteredList = (texts) =>
  h(
    "ul.options",
    {},
    texts.map((text, n) => h("li", {}, lettered(text, n))),
  );

/** One that has been answered, skipped, or asked again further down. */
export const closedQuestion = ({ prompt, kind, choices }) =>
  h("div.asked", {}, h("p", {}, written(prompt)), kind === "choice" && letteredList(choices));

// Each kind gives its `controls` and, unless they send it themselves, a way to `read` the answer.

function oneChoice({ choices }, answer) {
  const choice = (text, n) =>
    h("button", { type: "button", onclick: () => answer(text) }, lettered(text, n));
  return { controls: h("div.options", {}, choices.map(choice)) };
}

function severalChoices({ choices }) {
  const boxes = choices.map(() => h("input", { type: "checkbox" }));
  // Where a choice is itself a letter, letters would be taken for the choices' texts.
  const names = choices.some((text) => /^\W*[a-z]\W*$/i.test(text)) ? choices : LETTERS;
  const picked = () => choices.flatMap((text, n) => (boxes[n].checked ? [names[n] ?? text] : []));
  const check = () => boxes[0].setCustomValidity(picked().length ? "" : "Tick at least one.");
  check();
  const labels = choices.map((text, n) => h("label", {}, boxes[n], lettered(text, n)));
  return {
    controls: [
      h("small", {}, "Tick all that are right."),
      h("div.options", { onchange: check }, labels),
    ],
    read: () => picked().join(", "),
  };
}

function match({ choices, partners }) {
  const listed = partners.some(hasFormula); // an option can hold only text
  const option = (value, n) => h("option", { value }, listed && `${LETTERS[n] ?? ""} `, value);
  const selects = choices.map(() =>
    h("select", { required: true }, h("option", { value: "" }, "Choose…"), partners.map(option)),
  );
  const pairs = choices.map((item, n) => h("label", {}, written(item), selects[n]));
  return {
    controls: [listed && letteredList(partners), h("div.pairs", {}, pairs)],
    read: () =>
      choices.map((item, n) => `${item} -> ${selects[n].value}`.replace(/\s+/g, " ")).join("\n"),
  };
}

function typed({ kind }, _answer, draftKey) {
  const placeholder = PLACEHOLDERS[kind] ?? "Answer in your own words";
  const box = h(
    "textarea",
    { "aria-label": "Your answer", placeholder, required: true, rows: 1, dir: "auto" },
    draftOf(draftKey),
  );
  recoverDraft(draftKey).then((text) => text && (box.value = text));
  box.oninput = () => keepDraft(draftKey, box.value);
  box.onkeydown = (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    box.form.requestSubmit();
  };
  return { controls: box, read: () => box.value.trim() };
}

function controlsFor({ kind, several }) {
  if (kind === "choice") return several ? severalChoices : oneChoice;
  return kind === "match" ? match : typed;
}

/** With no model to write a hint, the place in the material serves. Asking stores nothing. */
async function showWhereToLook({ id }, container) {
  const { citations } = await api.call("POST", path`questions/${id}/answers`, { answer: HINT });
  const text = citations.length
    ? "This passage should help."
    : "The material has nothing on this, and no model is in reach to give a hint.";
  fill(
    container,
    h("p.quiet", {}, text),
    citations.map((chunk) => passage(chunk, false)),
  );
  container.scrollIntoView({ block: "nearest" });
  announce(text);
}

/** `leadId` is that of the element to be read out before it. */
export function openQuestion(question, sessionId, leadId) {
  const draftKey = `answer ${sessionId} ${question.id}`;
  const say = once(async (text) => {
    // A question shows once it is stored, which is a moment before the turn that asks it ends.
    const last = state.messages.at(-1)?.id;
    await idle();
    if (state.messages.at(-1)?.id !== last) return; // it would answer something else
    await send(text, { hand_in: true });
    if (text !== HINT) keepDraft(draftKey, "");
  });
  const { controls, read } = controlsFor(question)(question, say, draftKey);
  const onsubmit = (event) => {
    event.preventDefault();
    if (read()) say(read());
  };
  const hint = h("div.hint");
  const askForHint = () => (hasModel() ? say(HINT) : showWhereToLook(question, hint));
  const aside = (label, onclick) => h("button.plain", { type: "button", onclick }, label);
  return h(
    "form.asked",
    { onsubmit },
    h(
      "fieldset",
      { tabindex: -1, "aria-labelledby": `${leadId} open-question` },
      h("legend", { id: "open-question" }, written(question.prompt)),
      controls,
      h(
        "div.buttons",
        {},
        read && h("button.primary", {}, "Check"),
        aside("Hint", askForHint),
        aside("Skip", () => say(SKIP)),
      ),
      hint,
    ),
  );
}
