// Building elements. Strings only ever become text.

const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);

/** `h("button.primary", { onclick }, "Send")`. A child or attribute that is false or null is left out. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
  element.append(...children);
  return element;
}

export const icon = (name) =>
  svg("svg", { "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));

export const button = (label, onclick) => h("button", { onclick, "data-key": label }, label);

export const plainButton = (label, onclick) =>
  h("button.plain", { onclick, "data-key": label }, label);

export const iconButton = (name, label, onclick, more = {}) =>
  h(
    "button.icon",
    { type: "button", "aria-label": label, title: label, onclick, ...more },
    icon(name),
  );

export const checkbox = (attributes) => h("input", { type: "checkbox", ...attributes });

/** For a code, a name or an address, which the browser must neither correct nor remember. */
export const exactInput = (attributes) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/**
 * Replaces a container's children, and gives the focus back to the one with the same `data-key`.
 * If that has gone, a container that can take the focus does.
 */
export function fill(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  const wanted = children.flat(2).filter(Boolean);
  const kept = new Set(wanted);
  for (const child of [...container.childNodes]) if (!kept.has(child)) child.remove();
  // Children that stay are not moved, which would clear a selection in them.
  let next = container.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else if (next) next.before(child);
    else container.append(child);
  }
  if (!key || container.contains(document.activeElement)) return;
  const heir = container.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);
  (heir ?? container).focus({ preventScroll: true });
}

/** Runs one call at a time. Calls that come meanwhile become a single one afterwards. */
export function coalesced(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= Promise.resolve().then(run));
  };
}

/** A handler that does nothing while it runs. */
export function once(handle) {
  let running = false;
  return async (...given) => {
    if (running) return;
    running = true;
    try {
      await handle(...given);
    } finally {
      running = false;
    }
  };
}

export const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);

export const TOUCH = matchMedia("(pointer: coarse)");

/** For when the control in focus goes. On a touch screen, the box would bring up the keyboard. */
export const restFocus = () => $(TOUCH.matches ? "scroller" : "question").focus();

/** Whether any text in this element is selected. */
export function hasSelection(element = $("thread")) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(element, true);
}

/** An input method uses Enter to choose a word. */
export const sends = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;

export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

const MOMENTS = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export const moment = (time) => MOMENTS.format(new Date(time));

/** A link cannot carry the token, so a file is fetched first and then handed to the browser. */
export async function saveFile(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href));
}

export const day = (time) =>
  new Date(time).toLocaleDateString([], { day: "numeric", month: "short" });
