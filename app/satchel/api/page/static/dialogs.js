// Whatever lies over the page.

import { $, fill, h, iconButton } from "./dom.js";
import { prose } from "./markdown.js";

const shownAlert = (message) =>
  [...$("alerts").children].find((each) => each.textContent === message);

export const withdrawAlert = (message) => shownAlert(message)?.remove();

/** Takes away the alerts about one thing, such as a `request` or a `turn`, whose cause has gone. */
export function withdrawAlerts(about) {
  for (const note of $("alerts").querySelectorAll(`[data-about="${about}"]`)) note.remove();
}

export function alertOf(message, about = "request") {
  if (shownAlert(message)) return;
  const note = h(
    "div",
    { "data-about": about },
    h("span", {}, message),
    iconButton("close", "Dismiss", () => note.remove()),
  );
  $("alerts").append(note);
}

/** Tells a screen reader. The node is new each time, so that the same words are said again. */
export const announce = (text) => $("announcer").replaceChildren(h("p", {}, text));

/** Resolves to whether the dialog was accepted. */
function show(title, content, { accept, cancel = "Cancel" }) {
  const dialog = $("dialog");
  const submit = (event) => {
    event.preventDefault();
    dialog.close("accepted");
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

export async function askFor(
  title,
  label,
  { value = "", accept = "Save", cancel, type = "text" } = {},
) {
  const input = h("input", { type, value, required: true, maxlength: 1024, autocomplete: "off" });
  return (await show(title, h("label.field", {}, label, input), { accept, cancel }))
    ? input.value.trim()
    : null;
}

export const showNote = (title, content) => show(title, content, { cancel: "Close" });

export async function showPassage({ source, location, text }) {
  await showNote(source, [h("p.quiet", {}, location), await prose(text)]);
}
