// Gets the token, starts each part, and passes on what Satchel says has changed.

import { startAhead } from "./ahead.js";
import { UNREACHABLE, api, successes } from "./api.js";
import { startBank } from "./bank.js";
import { startComposer } from "./composer.js";
import { startContext } from "./context.js";
import { open, reload } from "./conversation.js";
import { reloadCourse, startCourse } from "./course.js";
import { startDemo } from "./demo.js";
import { alertOf, askFor, withdrawAlert, withdrawAlerts } from "./dialogs.js";
import { $ } from "./dom.js";
import { startFrame } from "./frame.js";
import { lastLesson, startLesson } from "./lesson.js";
import { reloadMarks } from "./mark.js";
import { startMastery } from "./mastery.js";
import { startMaterial } from "./material.js";
import { startNotices } from "./notices.js";
import { startNudges } from "./nudges.js";
import { startPending } from "./pending.js";
import { reloadSessions, startSessions } from "./sessions.js";
import { state, update, watch } from "./state.js";
import { hearDownloads, startStatus } from "./status.js";
import { startThread } from "./thread.js";
import { startTopics } from "./topics.js";
import { startUploads } from "./uploads.js";

async function signIn(token) {
  let label = "Paste the token that “satchel serve” printed.";
  for (;;) {
    if (token) sessionStorage.token = token;
    try {
      if (sessionStorage.token) return await api.get("topics");
    } catch (error) {
      if (error.code && error.code !== "wrong_token") throw error;
      label = "That token is wrong. Paste the one that “satchel serve” printed.";
    }
    token = await askFor("Open Satchel", label, { accept: "Open", cancel: null, type: "password" });
  }
}

function hear(event) {
  if (event.type === "lost") update({ status: null });
  if (event.type === "downloads") hearDownloads(event.downloads);
  if (event.type === "change") {
    reloadSessions();
    if (event.session_id === state.id) reload();
  }
  if (event.type === "progress") reloadMarks();
  if (event.type === "status") {
    if (!state.status) withdrawAlert(UNREACHABLE);
    // Delivery and other processes' writes have no event of their own.
    update({ status: event.status });
    reload();
    reloadSessions();
    reloadCourse();
  }
}

addEventListener("unhandledrejection", (event) => {
  if (!event.reason.code) return;
  event.preventDefault();
  alertOf(event.reason.message, event.reason.code === "busy" ? "busy" : "request");
});
successes.addEventListener("change", () => withdrawAlerts("request"));
addEventListener("hashchange", () => location.reload());

watch(["live"], () => state.live || withdrawAlerts("busy"));

// The token comes in the fragment, which is sent to no server, and leaves the address bar at once.
const given = new URLSearchParams(location.hash.slice(1));
history.replaceState(null, "", location.pathname);
startFrame();
const topics = await signIn(given.get("token"));
for (const start of [
  startThread,
  startComposer,
  startLesson,
  startNudges,
  startAhead,
  startContext,
  startNotices,
  startSessions,
  startCourse,
  startTopics,
  startMastery,
  startPending,
  startMaterial,
  startBank,
  startUploads,
  startStatus,
])
  start();
update({ topics });
open(given.get("session") || null, lastLesson(topics));
$("question").focus();
api.follow(hear);
startDemo();
