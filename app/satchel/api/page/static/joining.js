// The ways into an account over a network: a hub's join code, or a server's address and token.

import { api } from "./api.js";
import { announce, field, submitted, tick } from "./dialogs.js";
import { checkbox, exactInput, h } from "./dom.js";
import { changingSeat, serverAddress } from "./seat.js";

const hubAddress = (attributes) =>
  exactInput({ inputmode: "url", placeholder: "https://192.168.1.20:8700", ...attributes });

const enter = (title, content, form) =>
  changingSeat(async () => {
    const status = await submitted(title, content, form);
    if (status) announce(`Signed in as ${status.account}.`);
  });

export function join() {
  const code = exactInput({ required: true, class: "code" });
  const address = hubAddress();
  const more = h(
    "details",
    {},
    h("summary", {}, "If the hub is not found"),
    field("Address of the hub", address, "Your teacher sees it under Account."),
  );
  const save = () =>
    api
      .call("POST", "account/join", { code: code.value, url: address.value.trim() || null })
      .catch((error) => {
        more.open ||= /address/.test(error.message);
        throw error;
      });
  const content = [field("Join code", code, "Your teacher gives you this. It works once."), more];
  return enter("Join a class", content, { accept: "Join", busy: "Looking for the hub…", save });
}

/** For a network that passes on no announcements, where the hub has a new address. */
export async function locateHub() {
  const address = hubAddress({ required: true });
  const content = field("Address of the hub", address, "Your teacher sees it under Account.");
  const save = () => api.call("PUT", "hub/url", { url: address.value.trim() });
  if (await submitted("Find the hub", content, { accept: "Connect", save }))
    announce("The hub is found.");
}

export function signIn() {
  const placeholder = "https://chat.example.org";
  const url = exactInput({
    required: true,
    inputmode: "url",
    placeholder,
    value: serverAddress(),
  });
  const token = exactInput({ required: true, type: "password" });
  const [account, moved, plain] = [exactInput(), checkbox(), checkbox()];
  const more = h(
    "details",
    {},
    h("summary", {}, "More"),
    field("Account", account, "Without a network, name an account that this computer has."),
    tick("The server has moved, and this address replaces the one in use", moved),
    tick("Allow plain HTTP, on a network that you trust", plain),
  );
  const save = () =>
    api
      .call("PUT", "account", {
        url: url.value,
        token: token.value.trim(),
        account: account.value.trim() || null,
        moved: moved.checked,
        allow_http: plain.checked,
      })
      .catch((error) => {
        more.open ||= /under More/.test(error.message);
        throw error;
      });
  const content = [field("Address of the server", url), field("Token", token), more];
  return enter("Sign in", content, { accept: "Sign in", busy: "Asking the server…", save });
}
