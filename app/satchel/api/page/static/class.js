// The course panel's class: a teacher's controls for an own topic, or a learner's for a course.

import { $, coalesced, differ, fill, h } from "./dom.js";
import { loadSharing, sharingControls } from "./sharing.js";
import { state, watch } from "./state.js";
import { loadCourse, teachingControls } from "./teaching.js";

let shown = null;

function roleIn(topic) {
  if (topic?.teacher) return [loadSharing, sharingControls];
  return topic && state.seat.teacher ? [loadCourse, teachingControls] : [];
}

export const reloadClass = coalesced(async () => {
  const topic = state.course?.topic;
  const [load, controls] = roleIn(topic);
  const standing = await load?.(topic);
  if (topic?.name !== state.course?.topic?.name) return;
  const now = [topic?.name, topic?.title, standing, Boolean(load)];
  if (!differ(now, shown)) return;
  shown = now;
  if (!load && $("class").contains(document.activeElement)) $("panel").focus();
  $("class").hidden = !load;
  fill($("class"), load && [h("h2", {}, "Class"), ...controls(topic, standing)]);
});

export const startClass = () => watch(["course", "seat"], reloadClass);
