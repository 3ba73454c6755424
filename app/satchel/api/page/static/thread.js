// The conversation on screen. Only what has changed is drawn again.

import { loadEarlier } from "./conversation.js";
import { $, coalesced, count, fill, h } from "./dom.js";
import { drawLive, takeOverLive } from "./live.js";
import { messageParts, resumeEditing, thinking } from "./message.js";
import { follow, keepingPlace, startPlace } from "./place.js";
import { testButton } from "./quiz.js";
import { proseOfReplies } from "./seams.js";
import { TUTOR, currentTopic, improverOf, state, update, watch } from "./state.js";
import { present, questionForm, studyOf } from "./study.js";
import { toolResult } from "./tools.js";

const LIVE_PAUSE_MS = 50; // between renderings, which share the processor with a local model

const drawn = new Map(); // by message id
// Made once, since a redraw between its press and its release would lose the click.
const more = h("button", { onclick: showEarlier, "data-key": "earlier" });

export async function reveal(messageId) {
  await draw();
  update({ following: false });
  drawn.get(messageId)?.article.focus();
}

const draw = coalesced(async () => {
  const { messages, live } = state;
  const loading = state.stored && !state.session;
  const writing = live ?? unstored();
  const answered = messages.findIndex(({ id }) => id === writing?.question);
  const shown = answered < 0 ? messages : messages.slice(0, answered + 1);
  // What another device wrote meanwhile stays in sight. A reply that is being replaced does not.
  const later = answered >= 0 && messages[answered + 1]?.role === "user";
  const after = later ? messages.slice(answered + 1) : [];
  const hasDraft = answered >= 0 || (live && messages.length === 0); // an opening answers nothing
  const [draft] = await Promise.all([
    hasDraft && drawLive(writing),
    makeArticles([...shown, ...after]),
  ]);
  const articleOf = (message) =>
    article(message, {
      busy: Boolean(live),
      last: message === messages.at(-1),
      improver: improverOf(message),
      device: state.status?.device,
      hasAccount: Boolean(state.status?.owner),
      study: studyOf(message, messages),
    });
  const earlier = shown[0]?.depth;
  keepingPlace(() =>
    fill(
      $("thread"),
      earlier > 0 && earlierButton(earlier),
      shown.map(articleOf),
      draft,
      after.map(articleOf),
      !messages.at(-1)?.question && questionForm(),
      shown.length === 0 && !live && !loading && welcome(),
    ),
  );
  // A mark is read before the question under it.
  const last = shown.at(-1);
  follow(last?.backend === TUTOR && !state.live && drawn.get(last.id).article);
  if (live) await new Promise((resume) => setTimeout(resume, LIVE_PAUSE_MS));
});

function showEarlier({ detail }) {
  const first = $("thread").querySelector(".message");
  if (detail === 0) first.focus({ preventScroll: true }); // the keyboard keeps its place too
  update({ following: false });
  return loadEarlier();
}

function earlierButton(earlier) {
  const label = `Show more of ${count(earlier, "earlier message")}`;
  if (more.textContent !== label) more.textContent = label;
  return more;
}

function unstored() {
  const { unstored, messages } = state;
  const isStored = ({ parent_id, content }) =>
    parent_id === unstored.question && content.startsWith(unstored.content);
  if (unstored && messages.some(isStored)) state.unstored = null;
  return state.unstored;
}

async function makeArticles(messages) {
  const fresh = [];
  for (const message of messages.filter(({ id }) => !drawn.has(id))) {
    const streamed = await takeOverLive(message);
    if (streamed) drawn.set(message.id, streamed);
    else fresh.push(message);
  }
  const answers = fresh.filter(({ role }) => role === "assistant");
  const rendered = await proseOfReplies(answers);
  for (const message of fresh) {
    const body = rendered[answers.indexOf(message)] ?? unformatted(message);
    if (message.role === "user") await resumeEditing(message, body);
    const side = message.role === "user" ? "user" : "assistant";
    drawn.set(message.id, {
      body,
      reasons: message.reasoning && thinking(message.reasoning),
      article: h(`article.message.${side}`, { tabindex: -1, "aria-label": message.role }),
    });
  }
}

const unformatted = (message) =>
  message.role === "tool" ? toolResult(message) : h("div.typed", { dir: "auto" }, message.content);

function article(message, place) {
  const entry = drawn.get(message.id);
  const look = JSON.stringify([{ ...message, content: "" }, place]);
  if (entry.look !== look) fill(entry.article, messageParts(message, entry, place));
  entry.look = look;
  return entry.article;
}

function welcome() {
  const topic = state.topics.find(({ name }) => name === currentTopic());
  return h(
    "div.welcome",
    {},
    h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 }),
    h("h2", {}, topic?.title ?? "What shall we work on?"),
    h(
      "p.quiet",
      {},
      "Everything you type is stored on this device first, so the conversation goes on without a network.",
    ),
    testButton(),
  );
}

export function startThread() {
  startPlace();
  new ResizeObserver(draw).observe($("scroller")); // as the box grows, or a keyboard comes up
  watch(["finished"], async () => {
    await draw();
    present(state.finished);
  });
  watch(["messages", "live", "topics", "course", "lesson", "status"], draw);
}
