// The message box, and the draft in it.

import { refuseIfBusy, send, stop } from "./conversation.js";
import { $, TOUCH, once, sends } from "./dom.js";
import { draftOf, keepDraft, recoverDraft } from "./drafts.js";
import { idle, isTest, state, watch } from "./state.js";

const DOUBLE_TAP_MS = 500;

const box = $("question");
const PLACEHOLDER = TOUCH.matches ? "Ask anything." : box.placeholder;

// Sessions that are not stored yet share a draft.
const draftKey = (id) => `draft ${location.pathname} ${id}`;
let shown = { id: null, key: null };
let pressedAt = -Infinity;

function showDraft() {
  const key = draftKey(state.stored ? state.id : "");
  // Text stays in the box when its session is created or deleted under it.
  const stays = shown.id === state.id;
  const left = shown.key;
  shown = { id: state.id, key };
  if (key === left) return;
  const texts = new Set([draftOf(key), stays && box.value].filter(Boolean));
  box.value = [...texts].join("\n\n");
  if (stays) keepDraft(left, "");
  keepDraft(key, box.value);
  recover();
}

async function recover() {
  const { key } = shown;
  const text = await recoverDraft(key);
  if (text && key === shown.key) box.value = text;
}

const submit = once(async () => {
  const { id } = state;
  const text = box.value;
  if (!text.trim()) return;
  if (state.live?.reply) await idle(); // it has ended, and is only being put in its place
  if (id !== state.id) return;
  refuseIfBusy();
  const keys = new Set([shown.key, draftKey(id)]); // the draft may move meanwhile
  await send(text);
  const unsent = (draft) => (draft.startsWith(text) ? draft.slice(text.length) : draft);
  for (const key of keys) keepDraft(key, unsent(draftOf(key)));
  if (keys.has(shown.key) && box.value.startsWith(text)) box.value = unsent(box.value);
});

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
  // A slow double click, or a double tap, comes as two single ones.
  if (state.live && performance.now() - pressedAt < DOUBLE_TAP_MS) {
    $("stop").ariaDisabled = true; // a press on a disabled button would take the focus away
    setTimeout(() => ($("stop").ariaDisabled = null), DOUBLE_TAP_MS);
  }
}

export function startComposer() {
  box.disabled = false; // until now, nothing would have kept or sent what was typed
  $("composer").onsubmit = (event) => {
    event.preventDefault();
    return submit();
  };
  $("send").onpointerup = () => (pressedAt = performance.now());
  $("stop").onclick = () => ($("stop").ariaDisabled ? box.focus() : stop());
  addEventListener("keydown", stopOnEscape, { capture: true });
  addEventListener("focus", recover); // another tab may have been closed
  box.oninput = () => keepDraft(shown.key, box.value);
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
