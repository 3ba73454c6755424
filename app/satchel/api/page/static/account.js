// The account menu: who is signed in, the other learners, and what each may do from here.

import { api } from "./api.js";
import { confirmed, sheetHead, showSheet } from "./dialogs.js";
import { $, coalesced, fill, h, once } from "./dom.js";
import { invite, teachHere } from "./invitations.js";
import { join, locateHub, signIn } from "./joining.js";
import { lockActions, openStore, restartAll, switchTo } from "./lock.js";
import { answerPacks, makeKit, makePack, openPack } from "./packs.js";
import { owned, serverAddress, takeSeat } from "./seat.js";
import { state, watch } from "./state.js";

const dialog = $("account");

// After signing out, this browser shows the menu alone until somebody says who they are.
const awayKey = () => owned(`away ${location.pathname}`);
const isAway = () => !state.seat.server && awayKey() in localStorage;

function action(label, run, detail) {
  const onclick = once(async () => {
    await run();
    if (dialog.classList.contains("gate") && !isAway()) dialog.close();
    else await reloadMenu();
  });
  return h(
    "button",
    { onclick, "data-key": `${label} ${detail}` },
    label,
    detail && h("small", {}, detail),
  );
}

function part(title, ...actions) {
  const offered = actions.flat().filter(Boolean);
  return offered.length > 0 && [h("h3", {}, title), h("div.actions", {}, offered)];
}

const waysIn = () => [
  action("Join with a code", join),
  action("Open a kit", () => openPack("kit")),
  action("Sign in with a token", signIn),
];

async function signOut() {
  const { pending } = await api.get("status");
  const text = [
    "To sync again, you will need a new code, kit or token. Your chats stay on this computer, ",
    "where others can open them unless you set a passphrase. ",
    pending > 0 ? "Some of your work has not been sent yet, and will wait here. " : "",
    "If you only want to let someone else learn, you need not sign out.",
  ];
  if (!(await confirmed("Sign out?", text.join(""), "Sign out"))) return;
  await api.call("DELETE", "account");
  if ((await api.get("lock")).locked) await api.call("POST", "lock/close");
  else localStorage.setItem(awayKey(), "");
  await restartAll();
}

const comeBack = () => localStorage.removeItem(awayKey());

function learner(account, accounts) {
  const { name, server, in_use, signed_in } = account;
  const hasNamesake = accounts.some((each) => each !== account && each.name === name);
  const detail = [hasNamesake && server, !signed_in && "signed out"].filter(Boolean).join(" · ");
  return action(name, in_use ? comeBack : () => switchTo(account), detail);
}

function standing(hub) {
  const { owner, server, teacher } = state.seat;
  const name = h("strong", { dir: "auto" }, owner);
  if (!owner) return ["You have no account, and need none to learn on this computer."];
  if (!server) return ["These are the chats of ", name, ", who is signed out."];
  return [
    "Signed in as ",
    name,
    teacher && ", a teacher",
    h("small", {}, (hub.joined && hub.url) || serverAddress()),
  ];
}

const reloadMenu = coalesced(async () => {
  if (!state.seat) return;
  const [accounts, locks, hub] = await Promise.all([
    api.get("accounts"),
    lockActions(),
    api.get("hub"),
  ]);
  const { owner, server, teacher } = state.seat;
  const learners = accounts
    .filter(({ in_use }) => !in_use || isAway())
    .map((each) => learner(each, accounts));
  const isCutOff = server && state.status?.online === false;
  const heading = isAway() ? "Who is learning?" : "Account";
  fill(
    dialog.firstChild,
    sheetHead(dialog, heading, !isAway()),
    !isAway() && [
      h("p", {}, standing(hub)),
      h(
        "div.actions",
        {},
        locks.map(({ label, run }) => action(label, run)),
        isCutOff && hub.joined && !hub.own && action("Find the hub", locateHub),
        server && action("Sign out", signOut),
      ),
    ],
    part(isAway() ? "On this computer" : "Change learner", learners),
    !isAway() &&
      part(
        "Your class",
        hub.own && !teacher && action("Teach from this computer", teachHere),
        hub.may_invite && action("Invite", invite),
        hub.own && [action("Make a kit", makeKit), action("Answer packs", answerPacks)],
      ),
    server &&
      !hub.own &&
      part(
        "Memory stick",
        action("Make a pack", makePack),
        action("Open a pack", () => openPack("pack")),
      ),
    part(server ? "Add a learner" : owner ? "Sign in" : "Join a class", waysIn()),
  );
});

async function showMenu() {
  await reloadMenu();
  await showSheet(dialog);
}

/** Resolves once a store is open, and whoever is here may see it. */
export async function admit() {
  await openStore(waysIn());
  await takeSeat();
  dialog.classList.add("gate");
  while (isAway()) await showMenu();
  dialog.classList.remove("gate");
  comeBack();
}

function showName() {
  const { owner } = state.seat;
  $("open-account").lastChild.textContent = owner ?? "Account";
  $("open-account").ariaLabel = owner && `Account: ${owner}`;
}

export function startAccount() {
  $("open-account").onclick = once(showMenu);
  watch(["seat"], showName);
  watch(["seat"], () => dialog.open && reloadMenu());
  showName();
}
