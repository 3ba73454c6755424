// Lets the on-device model read ahead: the open session, and the question as it is typed.

import { api, path } from "./api.js";
import { $ } from "./dom.js";
import { currentTopic, isTest, state, watch } from "./state.js";

const TYPING_PAUSE_MS = 300;

let timer;
let told = null;
let isCold = false;

// These only save time. Whatever makes one fail is reported when the question is sent.
const hint = (route, body) =>
  api.call("POST", path`sessions/${state.id}/` + route, body).catch(() => {});

function sendDraft() {
  const { id, stored, session, messages, lesson, live } = state;
  const content = $("question").value;
  // A new session has nothing to warm, so its empty draft is what gets the model ready.
  if (live || isTest() || (stored && !content.trim())) return;
  const body = { content, ...(!stored && lesson) };
  const subject = JSON.stringify([id, messages.at(-1)?.id, currentTopic(), session?.type, body]);
  if (subject !== told) hint("draft", body);
  told = subject;
}

/** Once for each session that is opened, except for a test, which needs no model. */
function warm() {
  if (!state.session) return;
  if (isCold && !isTest()) hint("warm");
  isCold = false;
}

function sendDraftSoon() {
  clearTimeout(timer);
  timer = setTimeout(sendDraft, TYPING_PAUSE_MS);
}

export function startAhead() {
  $("question").addEventListener("input", sendDraftSoon);
  watch(["session", "lesson", "live"], sendDraftSoon);
  watch(["id"], () => (isCold = state.stored));
  watch(["session"], warm);
}
