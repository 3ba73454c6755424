// The message box, and the draft in it.

import { send, stop } from "./conversation.js";
import { $, sends } from "./dom.js";
import { isTest, state, watch } from "./state.js";

const box = $("question");
const PLACEHOLDER = box.placeholder;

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

export function startComposer() {
  $("composer").onsubmit = submit;
  $("stop").onclick = stop;
  addEventListener("keydown", stopOnEscape, { capture: true });
  box.oninput = keepDraft;
  box.onkeydown = (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    $("composer").requestSubmit();
  };
  watch(["session"], showDraft);
  watch(
    ["session", "lesson"],
    () => (box.placeholder = isTest() ? "Write to the tutor." : PLACEHOLDER),
  );
  watch(["live"], showButtons);
}
