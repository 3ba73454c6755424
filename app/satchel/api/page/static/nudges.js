// A suggestion for each prerequisite that the tutor found missing.

import { change, send } from "./conversation.js";
import { $, fill, h, iconButton, once, restFocus } from "./dom.js";
import { state, watch } from "./state.js";

/** A key of the session's metadata for each, so that dismissals on two devices add up. */
const dismissal = (gap) => `page.dismissed_gap.${gap.toLowerCase()}`;

function nudge(gap) {
  const { id } = state;
  const dismiss = () => {
    restFocus();
    return change({ metadata: { [dismissal(gap)]: true } });
  };
  const explain = async () => {
    await send(`Please explain ${gap} first.`);
    if (id === state.id) await dismiss();
  };
  return h(
    "div",
    { role: "group", "aria-label": gap },
    h("span", {}, "It may help to look at ", h("strong", {}, gap), " first."),
    h("button", { onclick: once(explain), "data-key": `explain ${gap}` }, "Explain it"),
    iconButton("close", "Dismiss the suggestion", once(dismiss), { "data-key": `dismiss ${gap}` }),
  );
}

function showNudges() {
  const { prerequisite_gaps = [], metadata } = state.session ?? {};
  const gaps = prerequisite_gaps.filter((gap) => !metadata[dismissal(gap)]);
  $("nudge").hidden = gaps.length === 0;
  fill($("nudge"), gaps.map(nudge));
}

export const startNudges = () => watch(["session"], showNudges);
