// The demo's switch, and its view of the second device's own store.

import { Api, api, path } from "./api.js";
import { $, coalesced, count, fill, h } from "./dom.js";
import { proseOfAll } from "./markdown.js";
import { state, watch } from "./state.js";

const LAST_MESSAGES = 4;

const second = new Api("./second/");
const mirror = h("div", { id: "second-device", role: "group", "aria-label": "Second device" });

/** Devices of one account hold the same ops once neither has any unsent and both pulled as many. */
function standing(first, other, behind) {
  if (behind) return `${count(behind, "message")} behind`;
  if (first.pending) return `${count(first.pending, "change")} behind`;
  if (other.pending || other.pulled > first.pulled) return "Ahead of this device";
  return other.pulled < first.pulled ? "Catching up" : null;
}

async function lines(messages) {
  const prose = await proseOfAll(messages.map(({ content }) => content));
  return messages.map(({ role, content }, n) =>
    role === "user" ? h("div.user", { dir: "auto" }, content) : prose[n],
  );
}

const reloadMirror = coalesced(async () => {
  const [first, other, thread] = await Promise.all([
    api.get("status"),
    second.get("status"),
    second.find(path`sessions/${state.id}/messages?last=${LAST_MESSAGES}`),
  ]);
  const unsent = state.messages.filter(({ delivery }) => delivery === "pending");
  const lag = state.session?.local_only
    ? "This session does not sync"
    : standing(first, other, unsent.length);
  const screen = await lines(thread ?? []);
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
      screen,
      !screen.length && h("small", {}, "This session appears here once it syncs."),
    ),
    h("small", { class: lag ? "pending" : "synced" }, lag ?? "Up to date"),
  );
});

const toggle = $("link").firstElementChild;
let wanted = null; // the position last chosen here, until the demo has been told of it

/** One request at a time, and then the switch shows what the link really is. */
const settleSwitch = coalesced(async () => {
  const asked = wanted;
  wanted = null;
  const told = asked === null ? null : api.call("PUT", "page/demo", { link_up: asked });
  const show = ({ link_up }) => wanted === null && (toggle.checked = link_up);
  await told?.catch((error) => {
    show({ link_up: !asked });
    throw error;
  });
  show(await api.get("page/demo"));
});

export async function startDemo() {
  const demo = await api.get("page/demo");
  if (!demo) return;
  toggle.checked = demo.link_up;
  toggle.onchange = () => {
    wanted = toggle.checked;
    return settleSwitch();
  };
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
  watch(["status"], () => state.status && settleSwitch()); // another tab, or a restart, moves it
  second.follow(({ type }) => type !== "lost" && reloadMirror());
  reloadMirror();
}
