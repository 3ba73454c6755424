// Gets the token, starts each part, and passes on what Satchel says has changed.

import { REFUSED, signIn } from "./access.js";
import { admit, startAccount } from "./account.js";
import { startAhead } from "./ahead.js";
import { UNREACHABLE, api, pause, successes } from "./api.js";
import { startBank } from "./bank.js";
import { reloadClass, startClass } from "./class.js";
import { startComposer } from "./composer.js";
import { startContext } from "./context.js";
import { open, reload } from "./conversation.js";
import { reloadCourse, startCourse } from "./course.js";
import { startDemo } from "./demo.js";
import { alertOf, withdrawAlert, withdrawAlerts } from "./dialogs.js";
import { $, coalesced } from "./dom.js";
import { startDrafts } from "./drafts.js";
import { startFrame } from "./frame.js";
import { lastLesson, startLesson } from "./lesson.js";
import { reloadMarks } from "./mark.js";
import { startMastery } from "./mastery.js";
import { startMaterial } from "./material.js";
import { startNavigation, takeAddress } from "./navigation.js";
import { startNotices } from "./notices.js";
import { startNudges } from "./nudges.js";
import { startPending } from "./pending.js";
import { reloadReport } from "./report.js";
import { hearSeat, vacate } from "./seat.js";
import { reloadSessions, startSessions } from "./sessions.js";
import { state, update, watch } from "./state.js";
import { hearDownloads, startStatus } from "./status.js";
import { startThread } from "./thread.js";
import { startTopics } from "./topics.js";
import { startUploads } from "./uploads.js";

/** With a pause, since a class that syncs makes many events, and a report takes work. */
const reloadClassroom = coalesced(() => Promise.all([reloadClass(), reloadReport(), pause()]));

function hear(event) {
  if (event.type === "status" && !hearSeat(event.status)) return;
  if (event.cause === "locked") return vacate();
  if (event.type === "lost") update({ status: null, refused: event.cause === "wrong_token" });
  if (event.type === "downloads") hearDownloads(event.downloads);
  if (event.type === "change") {
    reloadSessions();
    if (event.session_id === state.id) reload();
  }
  if (event.type === "progress") reloadMarks();
  if (event.type === "progress" || event.type === "status") reloadClassroom();
  if (event.type === "status") {
    if (!state.status) withdrawAlert(UNREACHABLE);
    // Delivery and other processes' writes have no event of their own.
    update({ status: event.status, refused: false });
    reload();
    reloadSessions();
    reloadCourse();
  }
}

addEventListener("unhandledrejection", (event) => {
  const { code, message } = event.reason;
  if (!code) return;
  event.preventDefault();
  if (code === "locked") return vacate();
  if (code === "wrong_token") update({ status: null, refused: true });
  alertOf(code === "wrong_token" ? REFUSED : message, code === "busy" ? "busy" : "request");
});
successes.addEventListener("change", () => withdrawAlerts("request"));

watch(["live"], () => state.live || withdrawAlerts("busy"));

startFrame();
await signIn(takeAddress().token);
await admit();
await startDrafts();
const { session } = takeAddress(); // once it is known whose store is open
const topics = await api.get("topics");
for (const start of [
  startNavigation,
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
  startClass,
  startAccount,
  startStatus,
])
  start();
update({ topics });
open(session, lastLesson(topics));
$("question").focus();
api.follow(hear);
startDemo();
