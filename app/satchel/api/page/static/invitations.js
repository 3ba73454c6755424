// Inviting to a hub: the join code, large enough for a room, and its QR code.

import { api, path } from "./api.js";
import { confirmed, field, submitted, tick } from "./dialogs.js";
import { checkbox, exactInput, h, moment, svg } from "./dom.js";
import { changingSeat } from "./seat.js";
import { currentTopic, state } from "./state.js";

const NAME_RULE = "One word, such as ana.lee. A new name makes a new account.";

export const nameField = (label) => field(label, exactInput({ required: true }), NAME_RULE);

export const nameIn = (named) => named.querySelector("input").value.trim();

export const issue = (name, teacher = false) =>
  api.call("POST", "hub/invitations", { name, teacher });

export const enrol = (topic, accounts) =>
  api.call("POST", path`courses/${topic}/learners`, { accounts });

/** A tick for each published course, and a function that gives the topics that are ticked. */
export async function courseTicks() {
  const courses = state.seat.teacher ? await api.get("courses") : [];
  const titleOf = (topic) => state.topics.find(({ name }) => name === topic)?.title ?? topic;
  const boxes = courses.map(({ topic }) =>
    checkbox({ value: topic, checked: topic === currentTopic() }),
  );
  return [
    boxes.map((box) => tick(`Enrol in ${titleOf(box.value)}`, box)),
    () => boxes.filter(({ checked }) => checked).map(({ value }) => value),
  ];
}

/** It wraps only between its groups. */
export const largeCode = (code) =>
  h(
    "p.large-code",
    { translate: "no" },
    code.split(/(?<=-)/).map((group) => h("span", {}, group)),
  );

/** Drawn anew from the picture's size and modules, since no markup may enter the page. */
function qrCode(picture) {
  const [[, size], [, scale], [, d]] = [/width="(\d+)"/, /scale\((\d+)\)/, /.* d="([^"]+)"/].map(
    (part) => picture.match(part),
  );
  const viewBox = `0 0 ${size / scale} ${size / scale}`;
  return svg(
    "svg",
    { viewBox, role: "img", "aria-label": "The code as a QR code" },
    svg("path", { d }),
  );
}

/** Resolves to whether another is wanted. */
async function showInvitation({ name, code, qr, expires_at }, failures) {
  const { url } = await api.get("hub");
  const content = [
    h("div.invitation", {}, largeCode(code), qrCode(qr)),
    h(
      "p",
      {},
      `Choose Account, then Join with a code. It works once, until ${moment(expires_at)}, and whoever types it first becomes ${name}.`,
    ),
    url && h("p", {}, "If the hub is not found, its address is ", h("strong", {}, url)),
    failures.map((failure) => h("p.failed", {}, `Not enrolled. ${failure}`)),
  ];
  return confirmed(`Join code for ${name}`, content.flat(), "Invite another", "Close");
}

export async function invite() {
  const [ticks, chosenTopics] = await courseTicks();
  for (let isWanted = true; isWanted;) {
    const [name, teacher, failures] = [nameField("Name"), checkbox(), []];
    const save = async () => {
      const invitation = await issue(nameIn(name), teacher.checked);
      for (const topic of chosenTopics())
        await enrol(topic, [invitation.name]).catch(({ message }) => failures.push(message));
      return invitation;
    };
    const content = [name, ...ticks, tick("As a teacher, who may publish and invite", teacher)];
    const invitation = await submitted("Invite", content, { accept: "Make a code", save });
    isWanted = invitation && (await showInvitation(invitation, failures));
  }
}

/** On the hub's own computer, where there is nobody to hand a code to. */
export function teachHere() {
  const name = nameField("Your name");
  const save = async () => {
    const { code } = await issue(nameIn(name), true);
    await api.call("POST", "account/join", { code });
    return api.call("POST", "sync"); // which brings the role
  };
  const content = [h("p", {}, "This computer runs the hub. Sign in to it as a teacher."), name];
  return changingSeat(() =>
    submitted("Teach from this computer", content, { accept: "Sign in", save }),
  );
}
