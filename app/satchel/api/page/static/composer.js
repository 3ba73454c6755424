// The message box, the lesson's settings and the prerequisite nudge.

import { change, send, stop } from "./conversation.js";
import { $, fill, h, iconButton } from "./dom.js";
import { sends } from "./message.js";
import { currentTopic, state, watch } from "./state.js";

const box = $("question");
const dismissed = new Set();

// What is typed stays in the browser until Satchel has it on disk. Unsent sessions share a draft.
const draftKey = (id) => `draft ${location.pathname} ${id}`;
let shown = { id: null, key: null };

function keep(key, text) {
  if (text) localStorage.setItem(key, text);
  else localStorage.removeItem(key);
}

const keepDraft = () => keep(shown.key, box.value);

function showDraft() {
  const key = draftKey(state.stored ? state.id : "");
  // Text stays in the box when its session is created or deleted under it.
  const stays = shown.id === state.id;
  const left = shown.key;
  shown = { id: state.id, key };
  if (key === left) return;
  if (stays) localStorage.removeItem(left);
  const texts = new Set([localStorage.getItem(key), stays && box.value].filter(Boolean));
  box.value = [...texts].join("\n\n");
  keepDraft();
}

let sending = false;

async function submit(event) {
  event.preventDefault();
  const text = box.value;
  if (!text.trim() || state.live || sending) return;
  const keys = new Set([shown.key, draftKey(state.id)]); // the draft may move meanwhile
  sending = true;
  await send(text).finally(() => (sending = false));
  const unsent = (draft) => (draft?.startsWith(text) ? draft.slice(text.length) : draft);
  for (const key of keys) keep(key, unsent(localStorage.getItem(key)));
  if (keys.has(shown.key) && box.value.startsWith(text)) box.value = unsent(box.value);
}

/** From anywhere, unless the key is closing something. */
function stopOnEscape({ key, target, isComposing }) {
  const taken =
    isComposing || document.body.dataset.drawer || target.closest("dialog, .typed, #search");
  if (key === "Escape" && state.live && !taken) stop();
}

function showButtons() {
  const focused = [$("send"), $("stop")].includes(document.activeElement);
  if ($("stop").hidden === !state.live) return;
  $("stop").hidden = !state.live;
  $("send").hidden = Boolean(state.live);
  if (focused) box.focus();
}

function showLesson() {
  const topic = currentTopic();
  const titles = new Map([
    ...(topic ? [[topic, topic]] : []),
    ...state.topics.map((each) => [each.name, each.title]),
  ]);
  const options = JSON.stringify([[...titles], state.session?.topic]);
  if ($("topic").dataset.options !== options) {
    $("topic").dataset.options = options;
    fill(
      $("topic"),
      h("option", { value: "", disabled: Boolean(state.session?.topic) }, "No topic"),
      [...titles].map(([value, title]) => h("option", { value }, title)),
    );
  }
  $("topic").value = topic ?? "";
  $("mode").value = state.session?.type ?? state.lesson.mode ?? (topic ? "explain" : "chat");
}

function showNudge() {
  const gap = state.session?.prerequisite_gaps.at(-1);
  const key = `${state.id} ${gap}`;
  const dismiss = () => {
    dismissed.add(key);
    showNudge();
    box.focus();
  };
  const explain = () => send(`Please explain ${gap} first.`).then(dismiss);
  $("nudge").hidden = !gap || dismissed.has(key);
  fill(
    $("nudge"),
    h("span", {}, "It may help to look at ", h("strong", {}, gap), " first."),
    h("button", { onclick: explain, "data-key": "explain" }, "Explain it"),
    iconButton("close", "Dismiss the suggestion", dismiss, { "data-key": "dismiss" }),
  );
}

export function startComposer() {
  $("composer").onsubmit = submit;
  $("stop").onclick = stop;
  $("topic").onchange = ({ target }) => change({ topic: target.value || null });
  $("mode").onchange = ({ target }) => change({ mode: target.value });
  addEventListener("keydown", stopOnEscape, { capture: true });
  box.oninput = keepDraft;
  box.onkeydown = (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    $("composer").requestSubmit();
  };
  watch(["session"], showDraft);
  watch(["live"], showButtons);
  watch(["session", "lesson", "topics"], showLesson);
  watch(["session"], showNudge);
}
