// Typesets the formulas that the server has found. One that cannot be typeset keeps its source.

const MAX_SIZE_EM = 20; // of a space or a rule
const MAX_HEIGHT_EM = 300;

// A macro that doubles its argument, or a count of columns in the millions, would hang the page.
const UNBOUNDED = new RegExp(
  String.raw`\\([egx]?def|(future)?let|(re)?newcommand|providecommand)(?![a-zA-Z])` +
    String.raw`|\\begin\s*\{[^}]*at\*?\}(?!\s*\{\d\d?\})`,
);
const ENVIRONMENTS = {
  displaymath: "equation",
  eqnarray: "align",
  flalign: "align",
  multline: "gather",
};

const OPTIONS = {
  maxSize: MAX_SIZE_EM,
  strict: "ignore", // so `\\` breaks a displayed line, as its writer meant
  trust({ command }) {
    throw new Error(`${command} is not allowed`); // told no, KaTeX would drop its arguments
  },
};

/** Resolves to `root`, with all its formulas typeset. */
export async function typeset(root) {
  const formulas = root.querySelectorAll("[data-tex]:not([data-source])");
  if (formulas.length === 0) return root;
  await load([...formulas].some(({ dataset }) => /\\(ce|pu)\b/.test(dataset.tex)));
  for (const formula of formulas) {
    const drawn = draw(formula.dataset.tex, formula.matches(".display"));
    formula.dataset.source ??= formula.textContent;
    if (drawn) formula.replaceChildren(drawn);
  }
  return root;
}

/** Most conversations never need it. With its fonts there first, no line jumps afterwards. */
async function load(chemistry) {
  const fonts = ["1em KaTeX_Main", "italic 1em KaTeX_Math"];
  await Promise.allSettled([
    import("./katex/katex.min.js").then(() => chemistry && import("./katex/mhchem.min.js")),
    ...fonts.map((font) => document.fonts.load(font)),
  ]);
}

function draw(tex, displayMode) {
  if (UNBOUNDED.test(tex)) return null;
  try {
    const macros = { "\\label": "\\@firstoftwo{}{#1}", "\\mbox": "\\text" };
    if (!displayMode) macros["\\tag@literal"] = "\\qquad\\text{#1}"; // KaTeX would refuse `\tag`
    const tree = katex.__renderToDomTree(mended(tex), { ...OPTIONS, displayMode, macros });
    if (tree.height + tree.depth > MAX_HEIGHT_EM) return null;
    adapt(tree);
    const element = tree.toNode();
    for (const each of element.querySelectorAll("[data-style]"))
      each.style.cssText = each.dataset.style;
    return element;
  } catch {
    return null;
  }
}

/** What models write, and KaTeX would refuse or misread. */
function mended(tex) {
  const known = tex
    .replace(/\\.|%/gs, (found) => (found === "%" ? "\\%" : found)) // it would hide the line's rest
    .replace(/(?<=\\(?:begin|end)\{)[a-z]+/g, (name) => ENVIRONMENTS[name] ?? name);
  const isBare = /(?<!\\)&/.test(known) && !known.includes("\\begin");
  return isBare ? `\\begin{aligned}${known}\\end{aligned}` : known;
}

/** The page's policy refuses a `style` attribute, and a colour must be legible in both themes. */
function adapt({ attributes, style, children = [] }) {
  if (attributes?.style) {
    attributes["data-style"] = attributes.style;
    delete attributes.style;
  }
  if (style?.color) {
    const shade = (lightness) => `oklch(from ${style.color} ${lightness} c h)`;
    style.color = `light-dark(${shade("min(l, 0.55)")}, ${shade("max(l, 0.75)")})`;
  }
  if (style?.backgroundColor)
    style.backgroundColor = `color-mix(in oklab, ${style.backgroundColor} 25%, transparent)`;
  children.forEach(adapt);
}

/** A formula is copied as its source, since its glyphs alone would turn x² into x2. */
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0).cloneRange();
  const formulaAt = (node) => node.parentElement?.closest("[data-source]");
  const [first, last] = [range.startContainer, range.endContainer].map(formulaAt);
  if (first) range.setStartBefore(first);
  if (last) range.setEndAfter(last);
  const copy = document.createElement("div");
  copy.append(range.cloneContents());
  const formulas = copy.querySelectorAll("[data-source]");
  if (formulas.length === 0) return;
  for (const formula of formulas) formula.textContent = formula.dataset.source;
  document.body.append(copy); // only what is laid out has its lines and columns
  event.clipboardData.setData("text/plain", copy.innerText.trim());
  copy.remove();
  event.preventDefault();
});
