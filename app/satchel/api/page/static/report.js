// The teacher's report on a course, and marking what its learners have shared.

import { api, path } from "./api.js";
import { announce, sheetHead, showSheet } from "./dialogs.js";
import {
  $,
  button,
  coalesced,
  count,
  differ,
  fill,
  h,
  once,
  plainButton,
  saveFile,
} from "./dom.js";
import { heatMap } from "./heatmap.js";
import { reloadListing, showListing } from "./listing.js";
import { VERDICTS, labelled, rulings } from "./mark.js";
import { written } from "./markdown.js";
import { sharedAnswer } from "./sharing.js";

const SHOWN_ROWS = 5;

const dialog = $("report");
let open = null; // the `topic`, its `map`, and the `report` that is drawn

function showAnswers(title, query) {
  const route = path`topics/${open.topic.name}/answers`;
  let answers;
  // A row stays where it is once it is marked, so that a slip can be corrected.
  async function rule(answer, verdict) {
    Object.assign(answer, await api.call("PUT", route + path`/${answer.id}`, { verdict }));
    announce(`The mark is now: ${VERDICTS[verdict]}.`);
    await Promise.all([reloadListing(), reloadReport()]);
  }
  const row = (answer) => {
    const item = sharedAnswer(
      answer,
      labelled("Model answer", answer.model_answer),
      rulings(answer, rule, answer.verdict === "pending" ? "Give a mark" : "Change the mark"),
      answer.on_its_way && h("small", {}, `On its way to ${answer.learner}.`),
    );
    if (!query.learner) item.prepend(h("p", {}, answer.learner));
    return item;
  };
  const fetch = () => api.get(`${route}?${new URLSearchParams(query)}`);
  return showListing(title, {
    load: async () => (answers ??= query.pending ? await fetch() : (await fetch()).reverse()),
    textOf: ({ learner, prompt, step, answer }) => `${learner} ${prompt} ${step} ${answer ?? ""}`,
    row,
  });
}

const showLearner = once((learner) => showAnswers(`Answers of ${learner}`, { learner }));

const showPending = once(() => showAnswers("Waiting for your mark", { pending: true }));

const saveCsv = once(async () => {
  const { name, title } = open.topic;
  await saveFile(await api.fetch("GET", path`topics/${name}/report.csv`), `${title}.csv`);
});

/** The first few of a list, and the way to the rest. */
function excerpt(title, items, { textOf, detailOf, empty }) {
  const row = (item) =>
    h(
      "li.banked",
      {},
      h("div", {}, written(textOf(item)), detailOf && h("small", {}, detailOf(item))),
    );
  const onclick = () => showListing(title, { load: () => items, textOf, row });
  const all = `All ${items.length.toLocaleString()}`;
  return h(
    "section",
    {},
    h("h3", {}, title),
    items.length ? h("ul", {}, items.slice(0, SHOWN_ROWS).map(row)) : h("p.quiet", {}, empty),
    items.length > SHOWN_ROWS &&
      h("button.plain", { onclick, "data-key": title, "aria-label": `${all}: ${title}` }, all),
  );
}

function draw() {
  const { topic, map, report } = open;
  const silent = report.learners.filter(({ shared }) => !shared);
  const sharing = report.learners.length - silent.length;
  const pending = report.learners.reduce((sum, each) => sum + each.pending, 0);
  const summary = report.learners.length
    ? `Shared by ${sharing.toLocaleString()} of ${count(report.learners.length, "learner")}.`
    : "Nobody is enrolled yet. Choose Learners in the course panel.";
  map.show(report);
  fill(
    dialog.firstChild,
    sheetHead(dialog, `Report: ${topic.title}`),
    h(
      "div.tools",
      {},
      h("span", {}, summary),
      pending > 0 &&
        h(
          "button.primary",
          { onclick: showPending, "data-key": "mark" },
          `Mark ${count(pending, "answer")}`,
        ),
      report.learners.length > 0 && button("Save as CSV", saveCsv),
    ),
    sharing > 0 && map.element,
    report.learners.length > 0 &&
      h(
        "div.findings",
        {},
        excerpt("Most often missed", report.missed, {
          textOf: ({ prompt }) => prompt,
          detailOf: ({ learners, misses, attempts }) =>
            `${count(learners, "learner")}, in ${misses.toLocaleString()} of ${count(attempts, "attempt")}`,
          empty: "No question has been missed.",
        }),
        excerpt("Common gaps", report.gaps, {
          textOf: ({ gap }) => gap,
          detailOf: ({ learners }) => count(learners, "learner"),
          empty: "The tutor has found none.",
        }),
        excerpt("Not shared", silent, {
          textOf: ({ learner }) => learner,
          empty: "Everyone shares.",
        }),
      ),
  );
}

export const reloadReport = coalesced(async () => {
  const asked = open;
  const report = asked && (await api.get(path`topics/${asked.topic.name}/report`));
  if (!asked || asked !== open || !differ(report, open.report)) return;
  open.report = report;
  draw();
});

/** It opens at once, since the report may wait for a hub that is out of reach. */
export const showReport = once(async (topic) => {
  open = { topic, map: heatMap(showLearner) };
  const waiting = h("p.quiet", { role: "status" }, "Fetching the latest…");
  fill(dialog.firstChild, sheetHead(dialog, `Report: ${topic.title}`), waiting);
  reloadReport().catch(({ message }) => (waiting.textContent = message));
  await showSheet(dialog);
  open = null;
});
