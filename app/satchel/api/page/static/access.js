// The token: asking for it at first, and again when Satchel has been restarted with a new one.

import { UNREACHABLE, api } from "./api.js";
import { announce, withdrawAlert } from "./dialogs.js";
import { $, fill, h } from "./dom.js";
import { state, update, watch } from "./state.js";

export const REFUSED = "Satchel was restarted. Give this tab its new address, and try again.";

const PASTE = "Paste the address that “satchel serve” printed, or its token.";
const WRONG = "That token is wrong. Each start prints a new address: paste the latest.";
const RESTARTED = "What you typed is kept. Paste the new address here, or in the address bar.";

const dialog = $("access");
const heading = h("h2", { id: "access-title" });
const label = h("span", { "aria-live": "polite" });
const box = h("input", { type: "password", required: true, autocomplete: "off" });

/** From a token, an address, or the whole line that holds one. */
function tokenIn(text) {
  const [, fragment] = text.match(/#(token=\S+)/) ?? [];
  return fragment ? new URLSearchParams(fragment).get("token") : text.trim();
}

async function isRight(token) {
  if (!/^[!-~]+$/.test(token ?? "")) return false;
  // This route answers even while the store is locked.
  const headers = { Authorization: `Bearer ${token}` };
  return api.fetch("GET", "lock", { headers }).then(
    () => true,
    (error) => (error.code === "wrong_token" ? false : Promise.reject(error)),
  );
}

/** Keeps a token if Satchel takes it, so that an old address spoils no tab that works. */
export async function offer(token) {
  if (await isRight(token)) {
    sessionStorage.token = token;
    update({ refused: false });
    return true;
  }
  label.textContent = WRONG;
  box.select();
  return false;
}

function word(wasAdmitted) {
  heading.textContent = wasAdmitted ? "Satchel was restarted" : "Open Satchel";
  label.textContent = wasAdmitted ? RESTARTED : PASTE;
}

/** In a page that is in use it takes no focus, which would catch what is being typed. */
function showRefusal() {
  if (state.refused === dialog.open) return;
  if (state.refused) {
    word(true);
    withdrawAlert(UNREACHABLE);
    announce(`${heading.textContent}. ${RESTARTED}`);
    dialog.open = true;
  } else {
    const hadFocus = dialog.contains(document.activeElement);
    withdrawAlert(REFUSED);
    dialog.close();
    box.value = "";
    if (hadFocus) $("question").focus();
  }
}

/** Resolves once this tab has a token that works. */
export async function signIn(given) {
  const onsubmit = (event) => {
    event.preventDefault();
    return offer(tokenIn(box.value));
  };
  const field = h("label.field", {}, label, box);
  fill(dialog, h("form", { onsubmit }, heading, field, h("button.primary", {}, "Open")));
  watch(["refused"], showRefusal);
  word(Boolean(sessionStorage.token));
  if (given && given !== sessionStorage.token && (await offer(given))) return;
  if (await isRight(sessionStorage.token)) return;
  state.refused = true;
  while (state.refused) {
    dialog.showModal();
    await new Promise((resume) => (dialog.onclose = resume));
  }
}
