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

export const field = (label, control, hint) =>
  h("label.field", {}, label, control, hint && h("small", {}, hint));

export const tick = (label, box) => h("label.tick", {}, box, h("span", {}, label));

/**
 * A form that stays open while `save` runs, and shows why that failed. `save` gets a function by
 * which to say how it is going. Resolves to its result, or to null if the form was cancelled.
 */
export async function submitted(title, content, { accept, busy = "One moment…", save }) {
  const note = h("div.outcome", { role: "status" });
  let saving;
  const tell = (...parts) => {
    note.classList.remove("failed");
    note.replaceChildren(...parts.filter(Boolean));
  };
  const check = async () => {
    tell(busy);
    saving = save(tell);
    try {
      await saving;
      return note.isConnected; // or it would close a later dialog
    } catch (error) {
      saving = null;
      tell(error.message);
      note.classList.add("failed");
      note.scrollIntoView({ block: "nearest" });
      return false;
    }
  };
  await show(title, [content, note].flat(), { accept, check });
  // Closing the form does not call back what has been sent, and a failure then becomes an alert.
  return saving ? ((await saving) ?? true) : null;
}

export const sheetHead = (dialog, title, closes = true) =>
  h(
    "header",
    {},
    h("h2", { id: `${dialog.id}-title`, dir: "auto" }, title),
    closes &&
      iconButton("close", "Close", () => dialog.close(), { "data-key": "close", autofocus: true }),
  );

/** Opens a dialog that others may open over. Resolves when it has closed. */
export function showSheet(dialog) {
  // All that lies outside a modal dialog is inert, and an alert must still be heard.
  const below = $("alerts").parentNode;
  const host = (parent) => parent.append($("alerts"), $("announcer"));
  host(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(host(below.open ? below : document.body));
  });
}

export const confirmed = (title, text, accept, cancel) =>
  show(title, Array.isArray(text) ? text : h("p", {}, text), { accept, cancel });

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
