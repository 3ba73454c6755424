// Marks the side on which a wide formula, table or block of code goes on. A phone shows no scroll
// bar until one scrolls, and a formula that is cut between two terms looks complete.

const SCROLLERS = "pre, table, .display, .prose > :has(.formula), .written";
const SLACK_PX = 3;

const watched = new WeakSet();
const sizes = new ResizeObserver((entries) => mark(entries.map(({ target }) => target)));

/** Call it again when the content of `root` has changed. */
export function watchEdges(root) {
  for (const element of [root, ...root.querySelectorAll(SCROLLERS)]) {
    if (!element.matches(SCROLLERS)) continue;
    watched.add(element);
    sizes.unobserve(element);
    sizes.observe(element);
  }
  return root;
}

function mark(elements) {
  const sides = elements.map(hiddenSides); // all are read before any is changed
  elements.forEach((element, n) => {
    if (sides[n]) element.dataset.more = sides[n];
    else delete element.dataset.more;
  });
}

function hiddenSides(element) {
  const hidden = element.scrollWidth - element.clientWidth;
  if (hidden <= SLACK_PX) return "";
  const left = element.scrollLeft + (element.matches(":dir(rtl)") ? hidden : 0);
  return [left > SLACK_PX && "left", hidden - left > SLACK_PX && "right"].filter(Boolean).join(" ");
}

document.addEventListener("scroll", ({ target }) => watched.has(target) && mark([target]), true);
