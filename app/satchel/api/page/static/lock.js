// The passphrase: giving it, setting it, and closing the store for the next learner.
//
// Whatever changes the open store reloads every tab, so that none goes on showing the former one.

import { api } from "./api.js";
import { announce } from "./dialogs.js";
import { fill, h, once } from "./dom.js";
import { startDrafts } from "./drafts.js";

const ADVICE = "Choose four or more words that others cannot guess.";
const ON_A_HUB = "This computer is also a hub, and the lock does not cover what is synced to it.";
const WARNING = "Nobody can recover a passphrase. Without it, what has not been synced is lost.";

const tabs = new BroadcastChannel(`store ${location.pathname}`);

/** Without the address of a session, which may be the former learner's. */
export function restart() {
  history.replaceState(null, "", location.pathname);
  location.reload();
  return new Promise(() => {});
}
tabs.onmessage = restart;

/** Call it when another account's store has been opened. It never resolves. */
export function restartAll() {
  tabs.postMessage(null);
  return restart();
}

function secretField(label, autocomplete) {
  const input = h("input", { type: "password", required: true, autocomplete });
  input.setAttribute("aria-describedby", "lock-note");
  return h("label.field", {}, label, input);
}

/** Resolves to whether `save` took the fields' values. Until then it shows why not. */
function ask(title, text, fields, accept, save, { instead } = {}) {
  const dialog = h("dialog.lock", { "aria-label": title });
  const note = h("small", { id: "lock-note", "aria-live": "polite" });
  const inputs = fields.map((field) => field.lastChild);
  const attempt = once(async () => {
    note.textContent = "One moment…";
    try {
      await save(...inputs.map((input) => input.value));
      dialog.close("accepted");
    } catch ({ code, message }) {
      note.textContent = code === "wrong_passphrase" ? "That passphrase is wrong." : message;
      inputs[0].select();
    }
  });
  const onsubmit = (event) => {
    event.preventDefault();
    return attempt();
  };
  const onclick = () => dialog.close();
  const cancel = !instead && h("button", { type: "button", onclick }, "Cancel");
  const buttons = h("div.buttons", {}, cancel, h("button.primary", {}, accept));
  const form = h("form", { onsubmit }, h("h2", {}, title), h("p", {}, text), fields, note, buttons);
  fill(dialog, form, instead);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (instead && !dialog.returnValue) return dialog.showModal();
      dialog.remove();
      resolve(Boolean(dialog.returnValue));
    };
  });
}

const whose = (name) => (name ? `The chats of ${name} are locked` : "These chats are locked");

const askToOpen = (name, save, options) =>
  ask(
    whose(name),
    "Type the passphrase to open them.",
    [secretField("Passphrase", "off")],
    "Open",
    save,
    options,
  );

/** Opens one of `GET /accounts`, asking for its passphrase if need be. Resolves only if cancelled. */
export async function switchTo({ name, server }) {
  const change = (passphrase) =>
    api.call("POST", "accounts/switch", { name, server, passphrase }).then(restartAll);
  await change().catch((error) =>
    ["locked", "wrong_passphrase"].includes(error.code)
      ? askToOpen(name, change)
      : Promise.reject(error),
  );
}

/** Resolves once the store is open. `newcomer` is shown under the other learners, as a way in. */
export async function openStore(newcomer = []) {
  const { open, account } = await api.get("lock");
  if (open) return;
  const others = (await api.get("accounts")).filter((each) => !each.in_use);
  const choices = others.map((each) => h("button", { onclick: () => switchTo(each) }, each.name));
  const ways = [...choices, ...(account ? newcomer : [])];
  const instead = h(
    "section",
    { hidden: ways.length === 0 },
    h("h3", {}, "Someone else?"),
    h("div.learners", {}, ways),
  );
  const save = (passphrase) => api.call("POST", "lock/open", { passphrase }).then(restartAll);
  await askToOpen(account, save, { instead });
}

async function setPassphrase({ locked: isLocked, uncovered }) {
  const fields = [
    ...(isLocked ? [secretField("Current passphrase", "off")] : []),
    secretField("New passphrase", "off"),
    secretField("New passphrase again", "off"),
  ];
  async function save(...typed) {
    const [again, passphrase, current] = typed.reverse();
    if (passphrase !== again) throw new Error("The two new passphrases differ. Type them again.");
    await api.call("PUT", "lock", { passphrase, current });
  }
  const title = isLocked ? "Change the passphrase" : "Lock your chats";
  const text = [ADVICE, WARNING, uncovered.length ? ON_A_HUB : ""].join(" ");
  if (!(await ask(title, text, fields, isLocked ? "Change" : "Lock", save))) return;
  await startDrafts();
  announce("Your chats are locked with the new passphrase.");
}

async function removePassphrase() {
  const text = "Whoever uses this computer will be able to read your chats.";
  const save = (passphrase) => api.call("POST", "lock/remove", { passphrase });
  if (await ask("Remove the passphrase", text, [secretField("Passphrase", "off")], "Remove", save))
    announce("The passphrase is removed.");
}

const closeStore = () => api.call("POST", "lock/close").then(restartAll);

/** What the account's menu offers for the open store, each as `{ label, run }`. */
export async function lockActions() {
  const lock = await api.get("lock");
  if (!lock.locked) return [{ label: "Set a passphrase", run: () => setPassphrase(lock) }];
  return [
    { label: "Close my chats", run: closeStore },
    { label: "Change the passphrase", run: () => setPassphrase(lock) },
    { label: "Remove the passphrase", run: removePassphrase },
  ];
}
