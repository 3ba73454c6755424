// One stored message, with its marks and actions.

import { edit, improve, regenerate, switchTo } from "./conversation.js";
import { showPassage } from "./dialogs.js";
import { $, h, icon, iconButton, sends } from "./dom.js";
import { TUTOR } from "./state.js";
import { contentOf } from "./study.js";

const DELIVERY = {
  pending: ["clock", "Pending", "Stored on this device, and waiting for the server"],
  synced: ["tick", "Synced", "The server has it"],
  parked: ["close", "Refused", "The server refused it. It is kept on this device"],
  local_only: ["lock", "This device only", "It never leaves this device"],
  saved: ["tick", "Saved", "Stored on this device. Sign in to sync it"],
};
const UNGROUNDED = "Not from the course: its material has nothing on this.";
const ENDINGS = { interrupted: "Stopped", truncated: "Cut at the length limit" };

export function writers(backends) {
  const names = [...new Set(backends)];
  const title =
    names.length > 1 ? "The backends that wrote this, in order" : "The backend that answered";
  const badges = names.flatMap((name, n) => [n > 0 && icon("right"), h("span.backend", {}, name)]);
  return names.length > 0 && h("span.writers", { title }, badges);
}

export const thinking = (text) =>
  text && h("details.thinking", {}, h("summary", {}, "Reasoning"), h("p", {}, text));

function deliveryMark(message, hasAccount) {
  const delivery = message.delivery === "pending" && !hasAccount ? "saved" : message.delivery;
  const [picture, label, title] = DELIVERY[delivery];
  return h(`span.delivery.${delivery}`, { title }, icon(picture), label);
}

/** `body` is the content, which outlives the marks around it. */
export function messageParts(message, body, { busy, last, improver, device, hasAccount, study }) {
  const { id, role } = message;
  const elsewhere = device && message.device !== device && message.device;
  const ending = message.crashed ? "Cut off by a crash" : ENDINGS[message.status];
  const canRedo = role === "assistant" && message.backend !== TUTOR && !study.isOpening;
  const action = (name, label, onclick, disabled = busy) =>
    iconButton(name, label, onclick, { disabled, "data-key": `${label} ${message.parent_id}` });
  const asking = (ask) => () => {
    $("question").focus(); // the button is about to go
    return ask(message);
  };
  const again = asking(regenerate);
  const unanswered = role === "user" && last && !busy;
  return [
    thinking(message.reasoning),
    message.grounded === false && h("p.ungrounded", {}, UNGROUNDED),
    ...contentOf(message, body, study),
    !study.replacesText && citations(message),
    h(
      "div.marks",
      {},
      !["user", "assistant"].includes(role) && h("span.backend", {}, role),
      writers(message.backends),
      message.fallback &&
        h("span", { title: "The preferred backend could not write this reply" }, "Fallback"),
      ending && h("span", {}, ending),
      elsewhere && h("span.device", { title: "Written on another device" }, `From ${elsewhere}`),
      deliveryMark(message, hasAccount),
      versions(message, action, busy),
      role === "user" && !message.mark && action("edit", "Edit", () => startEditing(message, body)),
      canRedo && action("again", "Regenerate", again),
      unanswered && action("again", "Ask again", again),
      action("copy", "Copy", () => navigator.clipboard.writeText(message.content), false),
      canRedo &&
        improver &&
        h(
          "button.plain",
          {
            onclick: asking(improve),
            disabled: busy,
            title: `Ask ${improver} for another version. This one is kept`,
            "data-key": `Improve ${id}`,
          },
          "Improve",
        ),
    ),
    message.status === "queued" && h("p.quiet", {}, whyQueued(message, elsewhere)),
  ];
}

function whyQueued({ obstacle }, elsewhere) {
  if (elsewhere) return `This waits for its answer on ${elsewhere}. You can ask it again here.`;
  if (obstacle) return `${obstacle} This is answered once that is mended.`;
  return "No backend is in reach. This is answered when one is.";
}

function citations({ id, citations }) {
  const chip = (chunk, n) =>
    h(
      "button",
      {
        onclick: () => showPassage(chunk),
        title: `${chunk.source}: ${chunk.location}`,
        "data-key": `${id} ${chunk.id}`,
      },
      h("b", {}, String(n + 1)),
      h("span", {}, chunk.location.split(" > ").at(-1) || chunk.source),
    );
  return (
    citations.length > 0 &&
    h("div.citations", { role: "group", "aria-label": "Sources" }, citations.map(chip))
  );
}

function versions({ id, versions }, action, busy) {
  const at = versions.indexOf(id);
  // They wrap around, so that the button in focus is never disabled under the keyboard.
  const step = (by) => () => switchTo(versions.at((at + by) % versions.length));
  return (
    versions.length > 1 &&
    h(
      "span.versions",
      {},
      action("left", "Previous version", step(-1), busy),
      `${at + 1}/${versions.length}`,
      action("right", "Next version", step(1), busy),
    )
  );
}

const editKey = ({ id }) => `edit ${id}`;

/** Opens an edit that was neither sent nor cancelled when the page last went. */
export function resumeEditing(message, body) {
  if (localStorage.getItem(editKey(message)) !== null) startEditing(message, body);
}

function startEditing(message, body) {
  const begun = body.querySelector("textarea");
  if (begun) return begun.focus();
  const text = localStorage.getItem(editKey(message)) ?? message.content;
  const box = h("textarea", { "aria-label": "Edited message", rows: 3 }, text);
  box.oninput = () => localStorage.setItem(editKey(message), box.value);
  const finish = () => {
    localStorage.removeItem(editKey(message));
    body.replaceChildren(message.content);
    $("question").focus();
  };
  const submit = async (event) => {
    event.preventDefault();
    await edit(message, box.value);
    finish();
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape" && !event.isComposing) finish();
    if (sends(event)) submit(event);
  };
  const cancel = h("button", { type: "button", onclick: finish }, "Cancel");
  body.replaceChildren(
    h(
      "form",
      { onsubmit: submit },
      box,
      h("div.buttons", {}, cancel, h("button.primary", {}, "Ask this")),
    ),
  );
  box.focus();
  box.selectionStart = box.value.length;
}
