// Mastery by learner and step. Each cell has its number, so that colour only repeats it.

import { fill, h, iconButton, moment, percent } from "./dom.js";

const PAGE_OF_LEARNERS = 50;

// The least mastery of each band. From 70% the tutor counts a step as mastered.
const BANDS = [
  [0.7, "mastered", "Mastered, from 70%"],
  [0.4, "learning", "On the way"],
  [0, "weak", "Needs help, under 40%"],
];
const UNTRIED = "Not tried";

const byName = new Intl.Collator([], { numeric: true }).compare;

function cell(share) {
  if (share === null) return h("td", { "aria-label": UNTRIED }, "–");
  const [, band] = BANDS.find(([least]) => share >= least);
  return h("td", { class: band }, percent(share));
}

const legend = () =>
  h(
    "p.key",
    {},
    BANDS.map(([, band, meaning]) => h("span", { class: band }, meaning)),
    h("span", {}, `– ${UNTRIED}`),
  );

function mean(shares) {
  const tried = shares.filter((share) => share !== null);
  return tried.length ? tried.reduce((sum, share) => sum + share) / tried.length : null;
}

/** Gives its `element`, and `show` for each new report. `choose` gets a learner's name. */
export function heatMap(choose) {
  const filter = h("input", {
    type: "search",
    placeholder: "Find a learner",
    "aria-label": "Find a learner",
  });
  const pager = h("div.pager");
  const tally = h("small", { role: "status" });
  const table = h("table", { "aria-label": "Mastery by learner and step" });
  const frame = h("div.heat", { tabindex: 0, role: "group", "aria-label": "Heat map" }, table);
  let [learners, columns] = [[], []];
  let [sorted, direction, first] = [0, 1, 0];

  function turn(to) {
    first = to;
    draw();
    frame.scrollTop = 0;
  }

  function heading({ title }, n) {
    const onclick = () => {
      [sorted, direction] = [n, sorted === n ? -direction : 1];
      turn(0);
    };
    const order = sorted === n && (direction > 0 ? "ascending" : "descending");
    const attributes = {
      onclick,
      title,
      dir: "auto",
      "data-key": `column ${n}`,
      "data-repeats": true,
    };
    return h(
      "th",
      { scope: "col", "aria-sort": order },
      h("button", attributes, h("span", {}, title)),
    );
  }

  function row(each) {
    const { learner } = each;
    const name = h(
      "button",
      { onclick: () => choose(learner), "data-key": `learner ${learner}` },
      learner,
    );
    const cells = columns.slice(1).map(({ value, show = cell }) => show(value(each)));
    return h("tr", {}, h("th", { scope: "row" }, name), cells);
  }

  /** Whoever has no value comes last, in either direction. */
  function compare(one, other) {
    const [a, b] = [one, other].map(columns[sorted].value);
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (sorted === 0 ? byName(a, b) : a - b);
  }

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const fitting = learners
      .filter(({ learner }) => learner.toLowerCase().includes(wanted))
      .sort(compare);
    if (first >= fitting.length) first = 0;
    const shown = fitting.slice(first, first + PAGE_OF_LEARNERS);
    const average = ({ value, show }) => (show ? h("td") : cell(mean(learners.map(value))));
    fill(
      table,
      h("thead", {}, h("tr", {}, columns.map(heading))),
      h(
        "tbody",
        {},
        h("tr.average", {}, h("th", { scope: "row" }, "Class"), columns.slice(1).map(average)),
        shown.map(row),
      ),
    );
    const [from, to, all] = [first + 1, first + shown.length, fitting.length].map((n) =>
      n.toLocaleString(),
    );
    tally.textContent = shown.length ? `${from}–${to} of ${all}` : "No learner has that name.";
    const arrow = (name, label, to) => {
      const isEnd = to < 0 || to >= fitting.length;
      const attributes = { "aria-disabled": String(isEnd), "data-key": name, "data-repeats": true };
      return iconButton(name, label, () => isEnd || turn(to), attributes);
    };
    const isLong = fitting.length > PAGE_OF_LEARNERS;
    fill(
      pager,
      tally,
      isLong && arrow("left", "Previous learners", first - PAGE_OF_LEARNERS),
      isLong && arrow("right", "Next learners", first + PAGE_OF_LEARNERS),
    );
  }

  function show(report) {
    learners = report.learners.filter(({ shared }) => shared);
    columns = [
      { title: "Learner", value: ({ learner }) => learner },
      { title: "Overall", value: ({ mastery, attempts }) => (attempts ? mastery : null) },
      ...report.steps.map((title, n) => ({
        title,
        value: ({ steps }) => (steps[n]?.attempts ? steps[n].mastery : null),
      })),
      {
        title: "Last heard from",
        value: ({ last_seen }) => last_seen && Date.parse(last_seen),
        show: (time) => h("td.heard", {}, time ? moment(time) : "–"),
      },
    ];
    if (sorted >= columns.length) sorted = 0;
    draw();
  }

  filter.oninput = () => turn(0);
  const element = h("div", {}, h("div.tools", {}, filter, pager), frame, legend());
  return { element, show };
}
