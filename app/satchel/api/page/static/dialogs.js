// Whatever lies over the page.

import { $, count, fill, h, iconButton, once, restFocus } from "./dom.js";
import { prose } from "./markdown.js";

const NAME_CHARS = 256; // Satchel's limit for a name or a title

const shownAlert = (message) =>
  [...$("alerts").children].find((each) => each.textContent === message);

export const withdrawAlert = (message) => shownAlert(message)?.remove();

/** Takes away the alerts about one thing, such as a `request` or a `turn`, whose cause has gone. */
export function withdrawAlerts(about) {
  for (const note of $("alerts").querySelectorAll(`[data-about="${about}"]`)) note.remove();
}

export function alertOf(message, about = "request") {
  if (shownAlert(message)) return;
  const dismiss = () => {
    note.remove();
    restFocus();
  };
  const note = h(
    "div",
    { "data-about": about },
    h("span", {}, message),
    iconButton("close", "Dismiss", dismiss),
  );
  $("alerts").append(note);
}

/** Tells a screen reader. The node is new each time, so that the same words are said again. */
export const announce = (text) => $("announcer").replaceChildren(h("p", {}, text));

/** Resolves to whether the dialog was accepted. It stays open unless `check` agrees. */
function show(title, content, { accept, cancel = "Cancel", check = () => true }) {
  const dialog = $("dialog");
  const settle = once(async () => (await check()) && dialog.close("accepted"));
  const submit = (event) => {
    event.preventDefault();
    return settle();
  };
  const buttons = [
    cancel && h("button", { type: "button", onclick: () => dialog.close() }, cancel),
    accept && h("button.primary", {}, accept),
  ];
  const heading = h("h2", { id: "dialog-title" }, title);
  fill(dialog, h("form", { onsubmit: submit }, heading, content, h("div.buttons", {}, buttons)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(
    (resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "accepted")),
  );
}

export const confirmed = (title, text, accept) => show(title, h("p", {}, text), { accept });

/**
 * Resolves to the text, or null. The dialog stays open while `save` runs, and shows why it failed,
 * so that nothing has to be typed again.
 */
export async function askFor(
  title,
  label,
  { value = "", accept = "Save", cancel, type = "text", save } = {},
) {
  const note = h("small", { id: "field-note", "aria-live": "polite" });
  const input = h("input", { type, value, required: true, autocomplete: "off", dir: "auto" });
  input.setAttribute("aria-describedby", note.id);
  const text = () => input.value.trim();
  const tell = (problem) => {
    input.ariaInvalid = Boolean(problem);
    note.textContent = problem || (type === "text" ? `Up to ${NAME_CHARS} characters.` : "");
    return !problem;
  };
  const excess = () => {
    const { length } = [...text()];
    const size = count(length, "character");
    return length > NAME_CHARS && `This has ${size}; the limit is ${NAME_CHARS}. Shorten it.`;
  };
  const check = async () => {
    if (!tell(excess() || (!text() && "Type more than spaces."))) return false;
    try {
      await save?.(text());
      return true;
    } catch ({ message }) {
      return tell(message);
    }
  };
  input.oninput = () => tell(excess());
  tell(excess());
  const closed = show(title, [h("label.field", {}, label, input), note], { accept, cancel, check });
  input.select();
  return (await closed) ? text() : null;
}

export const showNote = (title, content) => show(title, content, { cancel: "Close" });

export async function showPassage({ source, location, text }) {
  await showNote(source, [h("p.quiet", {}, location), await prose(text)]);
}
