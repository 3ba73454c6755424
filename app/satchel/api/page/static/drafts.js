// What is typed stays in the browser until Satchel has it on disk.
//
// Each tab has drafts of its own. What a closed tab left goes to the next that shows the same box.

import { newId } from "./api.js";
import { alertOf, withdrawAlert } from "./dialogs.js";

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

const ownKey = (name) => `${name}\n${tab}`;

export const draftOf = (name) => localStorage.getItem(ownKey(name)) ?? "";

/** Empty text ends a draft. */
export function keepDraft(name, text) {
  try {
    if (text) localStorage.setItem(ownKey(name), text);
    else localStorage.removeItem(ownKey(name));
    withdrawAlert(NO_ROOM);
  } catch {
    alertOf(NO_ROOM, "draft");
  }
}

/** Takes over what closed tabs left under a name, unless this tab has a draft. Gives that text. */
export async function recoverDraft(name) {
  const others = () => Object.keys(localStorage).filter((key) => key.split("\n")[0] === name);
  if (others().length === 0) return "";
  const open = (await navigator.locks?.query())?.held.map((lock) => lock.name) ?? [];
  if (draftOf(name)) return "";
  const left = others().filter((key) => !open.includes(key.split("\n")[1]));
  const text = [...new Set(left.map((key) => localStorage.getItem(key)))].join("\n\n");
  for (const key of left) localStorage.removeItem(key);
  keepDraft(name, text);
  return text;
}
