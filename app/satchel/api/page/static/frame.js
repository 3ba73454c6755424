// The page around the conversation: its theme, and the drawers of a narrow window.

import { $ } from "./dom.js";

const DRAWERS = { sidebar: "open-sidebar", panel: "open-panel" };

function showDrawer(name) {
  document.body.dataset.drawer = name;
  document.querySelector("main").inert = Boolean(name);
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

export function startFrame() {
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
    ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && closeDrawers(),
  );
}
