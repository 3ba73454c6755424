// The conversation on screen. Only what has changed is drawn again.

import { loadEarlier } from "./conversation.js";
import { $, coalesced, count, fill, h } from "./dom.js";
import { messageParts, resumeEditing, thinking, writers } from "./message.js";
import { testButton } from "./quiz.js";
import { proseOfReplies } from "./seams.js";
import { TUTOR, currentTopic, improverOf, state, watch } from "./state.js";
import { present, questionForm, studyOf } from "./study.js";

const LIVE_PAUSE_MS = 50; // between renderings, which share the processor with a local model
const NEAR_THE_END_PX = 80;
const MARGIN_PX = 12;

const drawn = new Map(); // by message id
const draft = h("article.message.assistant.live", { "aria-busy": "true" });
let following = true;

export async function reveal(messageId) {
  await draw();
  following = false;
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
  await Promise.all([makeArticles([...shown, ...after]), hasDraft && drawDraft(writing)]);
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
  fill(
    $("thread"),
    earlier > 0 &&
      h(
        "button",
        { onclick: () => loadEarlier(), "data-key": "earlier" },
        `Show more of ${count(earlier, "earlier message")}`,
      ),
    shown.map(articleOf),
    hasDraft && draft,
    after.map(articleOf),
    !messages.at(-1)?.question && questionForm(),
    shown.length === 0 && !live && !loading && welcome(),
  );
  if (following) follow(shown.at(-1));
  if (live) await new Promise((resume) => setTimeout(resume, LIVE_PAUSE_MS));
});

/** To the end, but not past the start of a mark, which is read before the question under it. */
function follow(last) {
  const scroller = $("scroller");
  const top = (element) => element.getBoundingClientRect().top;
  const room =
    last?.backend === TUTOR && !state.live
      ? Math.max(0, top(drawn.get(last.id).article) - top(scroller) - MARGIN_PX)
      : scroller.scrollHeight;
  scroller.scrollTop += room;
}

function unstored() {
  const { unstored, messages } = state;
  const isStored = ({ parent_id, content }) =>
    parent_id === unstored.question && content.startsWith(unstored.content);
  if (unstored && messages.some(isStored)) state.unstored = null;
  return state.unstored;
}

async function makeArticles(messages) {
  const fresh = messages.filter(({ id }) => !drawn.has(id));
  const answers = fresh.filter(({ role }) => role === "assistant");
  const rendered = await proseOfReplies(answers);
  for (const message of fresh) {
    const body =
      rendered[answers.indexOf(message)] ?? h("div.typed", { dir: "auto" }, message.content);
    resumeEditing(message, body);
    const side = message.role === "user" ? "user" : "assistant";
    drawn.set(message.id, {
      body,
      article: h(`article.message.${side}`, { tabindex: -1, "aria-label": message.role }),
    });
  }
}

function article(message, place) {
  const entry = drawn.get(message.id);
  const look = JSON.stringify([{ ...message, content: "" }, place]);
  if (entry.look !== look) fill(entry.article, messageParts(message, entry.body, place));
  entry.look = look;
  return entry.article;
}

async function drawDraft(live) {
  const { content, reasoning, backends, restarted } = live;
  const body =
    content && backends[0] !== TUTOR
      ? (await proseOfReplies([live]))[0]
      : h("div.waiting", { role: "img", "aria-label": "Waiting for the reply" });
  const reasons = thinking(reasoning);
  if (reasons) reasons.open = !content;
  const note = restarted && h("span", {}, "The first backend broke off, so this started again");
  const waits = live === state.unstored && h("span", {}, "Not saved yet");
  fill(draft, reasons, body, h("div.marks", {}, writers(backends), note, waits));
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
  let last = 0;
  $("scroller").onscroll = ({ target: { scrollHeight, scrollTop, clientHeight } }) => {
    // Text that arrives moves the end away, which is not the reader leaving it.
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX) following = true;
    else if (scrollTop < last) following = false;
    last = scrollTop;
  };
  watch(["id", "sent"], () => (following = true));
  watch(["finished"], async () => {
    await draw();
    present(state.finished);
  });
  watch(["messages", "live", "topics", "course", "lesson", "status"], draw);
}
