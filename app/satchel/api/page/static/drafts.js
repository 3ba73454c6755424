// What is typed stays in the browser until Satchel has it on disk.
//
// Each tab has drafts of its own. What a closed tab left goes to the next that shows the same box.
// Each store has drafts of its own too, so that a learner is never shown the last one's.

import { newId } from "./api.js";
import { alertOf, withdrawAlert } from "./dialogs.js";
import { draftCipher } from "./draft-cipher.js";

const NO_ROOM = "The browser has no room to keep this text. Send it before you leave the page.";

// The id is in the session's storage only between two loads, or a duplicated tab would share it.
const tab = sessionStorage.tab ?? newId();
delete sessionStorage.tab;
addEventListener("pagehide", () => (sessionStorage.tab = tab));
addEventListener("pageshow", () => delete sessionStorage.tab);

// The browser frees this lock however the tab ends.
navigator.locks?.request(tab, () => new Promise(() => {}));

// Away from loopback there are no locks, and every other tab seems closed. It takes its draft back.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  const isTaken = key?.endsWith(`\n${tab}`) && newValue === null;
  if (isTaken && localStorage.getItem(key) === null) localStorage.setItem(key, oldValue);
});

const own = new Map(); // this tab's drafts by name, since the stored ones take time to decrypt
let cipher;

const keyOf = (name) => `${cipher.store} ${name}`;
const ownKey = (name) => `${keyOf(name)}\n${tab}`;

export const draftOf = (name) => own.get(name) ?? "";

/** Empty text ends a draft. */
export async function keepDraft(name, text) {
  own.set(name, text);
  const sealed = text && (await cipher.seal(text));
  if (text !== own.get(name)) return;
  try {
    if (sealed) localStorage.setItem(ownKey(name), sealed);
    else localStorage.removeItem(ownKey(name));
    withdrawAlert(NO_ROOM);
  } catch {
    alertOf(NO_ROOM, "draft");
  }
}

/** Takes over what closed tabs left under a name, unless this tab has a draft. Gives that text. */
export async function recoverDraft(name) {
  const others = () =>
    Object.keys(localStorage).filter((key) => key.split("\n")[0] === keyOf(name));
  if (others().length === 0) return "";
  const open = (await navigator.locks?.query())?.held.map((lock) => lock.name) ?? [];
  const left = others().filter((key) => !open.includes(key.split("\n")[1]));
  const texts = await Promise.all(left.map((key) => cipher.unseal(localStorage.getItem(key))));
  if (draftOf(name)) return "";
  const text = [...new Set(texts)].join("\n\n");
  keepDraft(name, text).then(() => left.forEach((key) => localStorage.removeItem(key)));
  return text;
}

/** Before any draft is used, and again when the store has been locked. */
export async function startDrafts() {
  cipher = await draftCipher();
  for (const [key, kept] of Object.entries(localStorage)) {
    const isFormer = /^(draft|edit|answer) /.test(key); // version 0.1 kept them in the clear
    if (!isFormer && !key.startsWith(keyOf(""))) continue;
    const [place, text] = isFormer ? [keyOf(key), kept] : [key, await cipher.unseal(kept)];
    const [name, owner] = place.slice(keyOf("").length).split("\n");
    if (owner === tab && !own.has(name)) own.set(name, text);
    const sealed = await cipher.seal(text);
    if (isFormer || !sealed) localStorage.removeItem(key);
    if (isFormer && sealed) localStorage.setItem(place, sealed);
  }
}
