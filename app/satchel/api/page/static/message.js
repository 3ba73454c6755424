// One stored message, with its marks and actions.

import { edit, improve, regenerate, switchTo } from "./conversation.js";
import { alertOf, announce, showPassage, withdrawAlert } from "./dialogs.js";
import { fill, h, icon, iconButton, once, restFocus, sends } from "./dom.js";
import { draftOf, keepDraft, recoverDraft } from "./drafts.js";
import { TUTOR, update } from "./state.js";
import { contentOf } from "./study.js";
import { toolCalls } from "./tools.js";

const DELIVERY = {
  pending: ["clock", "Pending", "Stored on this device, and waiting for the server"],
  synced: ["tick", "Synced", "The server has it"],
  parked: ["close", "Refused", "The server refused it. It is kept on this device"],
  local_only: ["lock", "This device only", "It never leaves this device"],
  saved: ["tick", "Saved", "Stored on this device. Sign in to sync it"],
};
const UNGROUNDED = "Not from the course: its material has nothing on this.";
const NOT_COPIED = "The browser did not let this page copy. Select the text, and copy it yourself.";
const COPIED_MS = 2000;
const ENDINGS = { interrupted: "Stopped", truncated: "Cut at the length limit" };

export function writers(backends) {
  const names = [...new Set(backends)];
  const title =
    names.length > 1 ? "The backends that wrote this, in order" : "The backend that answered";
  const badges = names.flatMap((name, n) => [n > 0 && icon("right"), h("span.backend", {}, name)]);
  return names.length > 0 && h("span.writers", { title }, badges);
}

export const thinking = (text) =>
  h("details.thinking", {}, h("summary", {}, "Reasoning"), h("p", { dir: "auto" }, text));

function deliveryMark(message, hasAccount) {
  const delivery = message.delivery === "pending" && !hasAccount ? "saved" : message.delivery;
  const [picture, label, title] = DELIVERY[delivery];
  return h(`span.delivery.${delivery}`, { title }, icon(picture), label);
}

/** `body` and `reasons` outlive the marks around them, with what is open or selected there. */
export function messageParts(message, { body, reasons }, place) {
  const { busy, last, improver, device, hasAccount, study } = place;
  const { id, role } = message;
  const elsewhere = device && message.device !== device && message.device;
  const ending = message.crashed ? "Cut off by a crash" : ENDINGS[message.status];
  const canRedo = role === "assistant" && message.backend !== TUTOR && !study.isOpening;
  const action = (name, label, onclick, disabled = busy) =>
    iconButton(name, label, onclick, { disabled, "data-key": `${label} ${message.parent_id}` });
  const asking = (ask) => () => {
    restFocus();
    return ask(message);
  };
  const again = asking(regenerate);
  const unanswered = role === "user" && last && !busy;
  return [
    message.reasoning && reasons,
    message.grounded === false && h("p.ungrounded", {}, UNGROUNDED),
    ...contentOf(message, body, study),
    ...toolCalls(message),
    !study.replacesText && citations(message),
    h(
      "div.marks",
      {},
      !["user", "assistant", "tool"].includes(role) && h("span.backend", {}, role),
      writers(message.backends),
      message.fallback &&
        h("span", { title: "The preferred backend could not write this reply" }, "Fallback"),
      ending && h("span", {}, ending),
      elsewhere && h("span.device", { title: "Written on another device" }, `From ${elsewhere}`),
      deliveryMark(message, hasAccount),
      versions(message, busy),
      role === "user" && !message.mark && action("edit", "Edit", () => startEditing(message, body)),
      canRedo && action("again", "Regenerate", again),
      unanswered && action("again", "Ask again", again),
      Boolean(message.content) &&
        action("copy", "Copy", (event) => copy(message.content, event.currentTarget), false),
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

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    return alertOf(NOT_COPIED);
  }
  withdrawAlert(NOT_COPIED);
  announce("Copied.");
  const sign = h("span.copied", {}, "Copied");
  fill(button, icon("tick"), sign);
  setTimeout(() => sign.isConnected && fill(button, icon("copy")), COPIED_MS);
}

function whyQueued({ obstacle }, elsewhere) {
  if (elsewhere) return `This waits for its answer on ${elsewhere}. You can ask it again here.`;
  if (obstacle) return `${obstacle} This is answered once that is mended.`;
  return "No backend is in reach. This is answered when one is.";
}

/** "p. 4, Motion > Forces > Friction" keeps its page and its last heading. */
const shortened = (location) => location.replace(/^([^,>]*\d, )?(?:.* > )?/, "$1");

function citations({ id, citations }) {
  const chip = (chunk, n) =>
    h(
      "button",
      {
        onclick: () => showPassage(chunk),
        title: [chunk.source, chunk.location].filter(Boolean).join(" · "),
        "data-key": `${id} ${chunk.id}`,
      },
      h("b", {}, String(n + 1)),
      chunk.source && h("span", { dir: "auto" }, chunk.source),
      chunk.location && h("small", { dir: "auto" }, shortened(chunk.location)),
    );
  return (
    citations.length > 0 &&
    h("div.citations", { role: "group", "aria-label": "Sources" }, citations.map(chip))
  );
}

function versions({ id, parent_id, versions }, busy) {
  const at = versions.indexOf(id);
  // They wrap around, so that the button in focus is never disabled under the keyboard.
  const step = (by) => (event) => {
    event.currentTarget.focus(); // which is what stays in its place on the screen
    update({ following: false });
    return switchTo(versions.at((at + by) % versions.length));
  };
  const arrow = (name, label, by) =>
    iconButton(name, label, step(by), {
      disabled: busy,
      "data-key": `${label} ${parent_id}`,
      "data-repeats": true,
    });
  return (
    versions.length > 1 &&
    h(
      "span.versions",
      {},
      arrow("left", "Previous version", -1),
      `${at + 1}/${versions.length}`,
      arrow("right", "Next version", 1),
    )
  );
}

const editKey = ({ id }) => `edit ${id}`;

/** Opens an edit that was neither sent nor cancelled when the page last went. */
export async function resumeEditing(message, body) {
  await recoverDraft(editKey(message));
  if (draftOf(editKey(message))) startEditing(message, body);
}

function startEditing(message, body) {
  const begun = body.querySelector("textarea");
  if (begun) return begun.focus();
  const text = draftOf(editKey(message)) || message.content;
  const box = h("textarea", { "aria-label": "Edited message", rows: 3, dir: "auto" }, text);
  box.oninput = () => keepDraft(editKey(message), box.value);
  const finish = () => {
    keepDraft(editKey(message), "");
    body.replaceChildren(message.content);
    restFocus();
  };
  const ask = once(async () => {
    await edit(message, box.value);
    finish();
  });
  const submit = (event) => {
    event.preventDefault();
    return ask();
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape" && !event.isComposing) finish();
    if (sends(event)) return submit(event);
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
