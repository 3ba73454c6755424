// The demo's switch, and its view of the second device's own store.

import { Api, api, path } from "./api.js";
import { $, coalesced, count, fill, h } from "./dom.js";
import { state, watch } from "./state.js";

const LAST_MESSAGES = 4;
const PREVIEW_CHARS = 200;

const second = new Api("./second/");
const mirror = h("div", { id: "second-device", role: "group", "aria-label": "Second device" });

const reloadMirror = coalesced(async () => {
  const held = (await second.find(path`sessions/${state.id}/messages?all_branches=true`)) ?? [];
  const ids = new Set(held.map(({ id }) => id));
  const behind = state.messages.filter(({ id }) => !ids.has(id)).length;
  const line = ({ role, content }) =>
    h("p", { class: role === "user" && "user" }, content.slice(0, PREVIEW_CHARS));
  const address = path`second/#token=${sessionStorage.token}&session=${state.id}`;
  fill(
    mirror,
    h(
      "h2",
      {},
      "Second device",
      h("a", { href: address, target: "_blank", "data-key": "open" }, "Open"),
    ),
    h(
      "div.screen",
      {},
      held.slice(-LAST_MESSAGES).map(line),
      !held.length && h("small", {}, "This session appears here once it syncs."),
    ),
    h(
      "small",
      { class: behind ? "pending" : "synced" },
      behind ? `${count(behind, "message")} behind` : "Up to date",
    ),
  );
});

export async function startDemo() {
  const demo = await api.get("page/demo");
  if (!demo) return;
  const toggle = $("link").firstElementChild;
  toggle.checked = demo.link_up;
  toggle.onchange = () => api.call("PUT", "page/demo", { link_up: toggle.checked });
  $("link").hidden = $("demo").hidden = false;
  const proxy = demo.cloud_model
    ? `The server's proxy answers with ${demo.cloud_model}.`
    : "With no cloud key, the server's proxy runs on a local model.";
  fill(
    $("demo"),
    mirror,
    h("p.quiet", {}, `${proxy} Cut the link in the middle of a reply, then restore it.`),
  );
  watch(["messages"], reloadMirror);
  second.follow(({ type }) => type !== "lost" && reloadMirror());
  reloadMirror();
}
