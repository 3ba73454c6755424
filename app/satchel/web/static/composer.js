// The message box, the lesson's settings and the prerequisite nudge.

import { change, send, stop } from "./conversation.js";
import { $, fill, h, iconButton } from "./dom.js";
import { sends } from "./message.js";
import { currentTopic, state, watch } from "./state.js";

const box = $("question");
const dismissed = new Set();

// What is typed stays in the browser until Satchel has it on disk. Unsent sessions share a draft.
const draftKey = () => `draft ${location.pathname} ${state.session ? state.id : ""}`;
let shownKey = null;

function keepDraft() {
  if (box.value) localStorage.setItem(shownKey, box.value);
  else localStorage.removeItem(shownKey);
}

function showDraft() {
  if (shownKey === draftKey()) return;
  const carried = state.live && box.value; // the first message has just created the session
  if (state.live) localStorage.removeItem(shownKey);
  shownKey = draftKey();
  box.value = carried || (localStorage.getItem(shownKey) ?? "");
  keepDraft();
}

let sending = false;

async function submit(event) {
  event.preventDefault();
  const [text, key] = [box.value, shownKey];
  if (!text.trim() || state.live || sending) return;
  sending = true;
  await send(text).finally(() => (sending = false));
  localStorage.removeItem(key);
  if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  keepDraft();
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
  box.oninput = keepDraft;
  box.onkeydown = (event) => {
    if (event.key === "Escape" && state.live) stop();
    if (!sends(event)) return;
    event.preventDefault();
    $("composer").requestSubmit();
  };
  watch(["session"], showDraft);
  watch(["live"], showButtons);
  watch(["session", "lesson", "topics"], showLesson);
  watch(["session"], showNudge);
}
