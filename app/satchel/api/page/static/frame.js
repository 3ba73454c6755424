// The page around the conversation: its theme, the drawers of a narrow window, and double clicks.

import { $ } from "./dom.js";

const DRAWERS = { sidebar: "open-sidebar", panel: "open-panel" };

function showDrawer(name) {
  document.body.dataset.drawer = name;
  for (const part of document.querySelectorAll("main, #skip, #sidebar, #panel"))
    part.inert = Boolean(name) && part.id !== name;
  for (const [drawer, button] of Object.entries(DRAWERS)) $(button).ariaExpanded = drawer === name;
}

export function closeDrawers() {
  const opener = $(DRAWERS[document.body.dataset.drawer]);
  showDrawer("");
  opener?.focus();
}

function switchTheme() {
  const dark =
    (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) ===
    "dark";
  document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

/**
 * A double click on a button counts as one. Its second half would land on whatever the first has
 * put there, such as Stop in the place of Send. A button that is pressed in bursts `data-repeats`.
 */
function ignoreSecondClicks() {
  let isSpent = false;
  const sift = (event) => {
    if (event.detail === 1)
      isSpent = Boolean(event.target.closest("button:not([data-repeats]), #shade"));
    if (event.detail < 2 || !isSpent) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) addEventListener(type, sift, { capture: true });
}

export function startFrame() {
  ignoreSecondClicks();
  document.documentElement.style.colorScheme = localStorage.theme ?? "";
  $("theme").onclick = switchTheme;
  $("skip").onclick = () => $("question").focus();
  for (const [drawer, button] of Object.entries(DRAWERS)) {
    $(button).onclick = () => {
      showDrawer(drawer);
      $(drawer).querySelector(".closes-drawer").focus();
    };
  }
  for (const closer of document.querySelectorAll(".closes-drawer, #shade"))
    closer.onclick = closeDrawers;
  // A window that grows takes the drawer's close button away, and must not leave the page inert.
  addEventListener(
    "resize",
    () => $(DRAWERS[document.body.dataset.drawer])?.offsetParent === null && closeDrawers(),
  );
  addEventListener(
    "keydown",
    ({ key }) => key === "Escape" && !document.querySelector("dialog:modal") && closeDrawers(),
  );
}
