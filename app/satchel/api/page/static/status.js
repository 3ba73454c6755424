// How this device stands: with the server, and with its own model.

import { api } from "./api.js";
import { $, count, fill, h, moment } from "./dom.js";
import { serverAddress } from "./seat.js";
import { isTest, state, update, waitsForModel, watch } from "./state.js";
import { inPageWords } from "./wording.js";

let downloads = [];

function summary(status) {
  const trouble = state.refused ? "Waiting for the new address" : "Satchel does not answer";
  if (!status) return ["bad", trouble, "What you type is kept in this browser."];
  const { server, owner, online, paused, pending, parked, pulled, total, last_error } = status;
  const waiting = pending > 0 && `${count(pending, "change")} waiting`;
  if (!server && owner) return ["warn", "Signed out", `These are the sessions of ${owner}.`];
  if (!server) return ["", "On this device", "Nothing syncs until you join or sign in."];
  if (paused) return ["bad", "Sign in again", inPageWords(last_error)];
  if (!online && !serverAddress())
    return ["", "By memory stick", `${waiting || "Nothing is waiting"}${lastSync(status)}`];
  if (!online) return ["warn", "Offline", `${waiting || "Nothing is waiting"}${lastSync(status)}`];
  if (parked) return ["bad", "Online", `The server refused ${count(parked, "change")}`];
  if (pulled < total)
    return ["good", "Catching up", `${pulled.toLocaleString()} of ${total.toLocaleString()}`];
  if (last_error) return ["warn", "Online", last_error];
  const rest = state.rescued.length ? "Synced, but for what was rescued" : "Everything is synced";
  return ["good", "Online", waiting || rest];
}

const lastSync = ({ last_synced_at }) =>
  last_synced_at ? `. Synced ${moment(last_synced_at)}` : "";

function showStatus() {
  const [tone, headline, detail] = summary(state.status);
  const retry =
    state.status?.parked > 0 &&
    h("button.plain", { onclick: () => api.call("POST", "outbox/retry") }, "Retry");
  fill(
    $("status"),
    h("i", { class: tone }),
    h("strong", {}, headline),
    h("small", {}, detail),
    retry,
  );
}

const download = () => api.call("POST", "models/downloads", { name: state.missingModel.name });
const ownDownload = () => downloads.find(({ name }) => name === state.missingModel?.name);

function showDownload() {
  const found = ownDownload();
  $("download").hidden = !state.missingModel || (isTest() && found?.state !== "running");
  if (found?.state === "running") {
    const share = found.total ? found.done / found.total : null;
    fill(
      $("download"),
      h("span", {}, `Getting the on-device model${found.step && `: ${found.step}`}`),
      h("progress", { value: share, "aria-label": "Model download" }),
      share !== null && h("small", {}, `${Math.floor(100 * share)}%`),
    );
  } else {
    const failure = found?.state === "failed" && found.message;
    fill(
      $("download"),
      h(
        "span",
        {},
        failure || "Replies without a network need the on-device model, which is not here yet.",
      ),
      h(
        "button",
        { onclick: download, "data-key": "download" },
        failure ? "Try again" : "Download",
      ),
    );
  }
}

export async function hearDownloads(news) {
  downloads = news;
  if (ownDownload()?.state !== "running") {
    update({
      missingModel: (await api.get("models/local")).find(({ on_disk }) => !on_disk) ?? null,
    });
  }
  showDownload();
}

export function startStatus() {
  let answering = null;
  watch(["status", "rescued"], showStatus);
  watch(["session", "lesson"], showDownload);
  watch(["live"], () => {
    // The turn would fetch the model by itself, with no progress to show. A test needs none.
    if (state.live && state.live !== answering && waitsForModel() && !isTest()) download();
    answering = state.live;
  });
}
