// The theme, the menus, and how the window is shared between the editor and the results.

import { byId } from "./dom.js";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isStacked = matchMedia("(max-width: 62rem)"); // as in page.css

// The lessons keep their theme under the same key.
function followTheme() {
  let theme = null;
  try {
    theme = localStorage.getItem("theme");
  } catch {
    // Then the system decides.
  }
  root.dataset.theme = theme === "dark" || (theme !== "light" && prefersDark.matches) ? "dark" : "light";
}

function switchTheme() {
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  try {
    localStorage.setItem("theme", root.dataset.theme);
  } catch {
    // Then it lasts until the tab closes.
  }
}

function setUpMenus() {
  const openMenus = () => document.querySelectorAll(".menu[open]");
  function close(menu) {
    if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
    menu.open = false;
  }
  addEventListener("click", ({ target }) => {
    for (const menu of openMenus()) if (!menu.firstElementChild.contains(target)) close(menu);
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && openMenus().forEach(close));
}

function setUpDivider() {
  const divider = byId("divider");
  const main = divider.parentElement;
  function share(percent) {
    const kept = Math.round(Math.max(20, Math.min(80, percent)));
    main.style.setProperty("--editor", `${kept}%`);
    divider.setAttribute("aria-valuenow", kept);
  }
  divider.onpointerdown = ({ pointerId }) => divider.setPointerCapture(pointerId);
  divider.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const { left, top, width, height } = main.getBoundingClientRect();
    share(100 * (isStacked.matches ? (clientY - top) / height : (clientX - left) / width));
  };
  divider.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -4, ArrowUp: -4, ArrowRight: 4, ArrowDown: 4 }[key];
    if (step) share(Number(divider.getAttribute("aria-valuenow")) + step);
  };
}

export function enlargeResults(isWanted) {
  document.body.classList.toggle("results-only", isWanted);
  byId("enlarge").setAttribute("aria-pressed", isWanted);
}

export function setUpLayout() {
  followTheme();
  prefersDark.onchange = followTheme;
  byId("theme").onclick = switchTheme;
  byId("enlarge").onclick = () => enlargeResults(!document.body.classList.contains("results-only"));
  setUpMenus();
  setUpDivider();
}
