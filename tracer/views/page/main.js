// Where we are, and the buttons, keys and links that change it. Python has worked out where each leads.

const root = document.documentElement;
let detail = data.detail;
let stops = data.stops[detail];
let position = 0;
let placedNotices = [];
let addressTimer;

const level = () => data.details.indexOf(detail);
const lastPosition = () => stops.step.length - 1;
const currentStop = () => Object.fromEntries(Object.entries(stops).map(([name, all]) => [name, all[position]]));

// As Cursor.locate: a call's stop, or the nearest earlier one if it is no stop at this detail.
function locate(step, returning) {
  const own = returning ? stops.step.lastIndexOf(step) : stops.step.indexOf(step);
  if (own >= 0) return own;
  const later = stops.step.findIndex((other, index) => stops.first[index] && other > step);
  return later < 0 ? lastPosition() : Math.max(0, later - 1);
}

function show() {
  const stop = currentStop();
  Object.assign(document.body.dataset, { step: stop.step, at: stop.returning ? "return" : "entry", detail });
  showHeadline(stop);
  showNotices(data.notices.filter(({ step, returning }) => step === stop.step && (stop.returning || !returning)));
  showStack(framesAt(stop));
  showRegistries(stop);
  showTree(stop);
  showDiagram(stop);
  showTimeline(stops, position);
  byId("back").setAttribute("aria-disabled", position === 0);
  for (const id of ["into", "over", "out"]) byId(id).setAttribute("aria-disabled", position === lastPosition());
}

function go(index) {
  position = Math.max(0, Math.min(index, lastPosition()));
  show();
  // Browsers ration changes of address, and a held key or a drag would use them up.
  if (!addressTimer) {
    writeAddress();
    addressTimer = setTimeout(() => {
      addressTimer = null;
      writeAddress();
    }, 350);
  }
}

function useDetail(name) {
  detail = name;
  stops = data.stops[name];
  for (const button of byId("details").children) button.setAttribute("aria-pressed", button.textContent === name);
  placedNotices = data.notices
    .filter((notice) => notice.step)
    .map((notice) => ({ notice, index: locate(notice.step, notice.returning) }));
  setUpTimeline(stops, placedNotices, goToNotice);
}

function changeDetail(name) {
  if (!data.stops[name].step.length) return;
  const { step, returning } = currentStop();
  useDetail(name);
  go(locate(step, returning));
}

function goToStep(step, returning) {
  if (numberOf(step, "level") > level()) {
    useDetail(data.details[numberOf(step, "level")]);
    toast(`Showing more detail: ${detail}`);
  }
  go(locate(step, returning));
}

const goToNotice = ({ step, returning }) => goToStep(step, returning);

function nextNotice() {
  const inOrder = placedNotices.toSorted((a, b) => a.index - b.index);
  const isAhead = ({ notice, index }) => index > position || (index === position && notice.step !== stops.step[index]);
  const next = inOrder.find(isAhead) ?? inOrder[0];
  if (next) goToNotice(next.notice);
  else showNotices(data.notices);
}

function fragment() {
  const { step, first } = currentStop();
  return `#step=${step}${first ? "" : "&at=return"}${detail === data.detail ? "" : `&detail=${detail}`}`;
}

const isFramed = location.protocol === "about:"; // in a notebook, the page has no address of its own

function writeAddress() {
  if (!isFramed && location.hash !== fragment()) history.replaceState(null, "", fragment());
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const step = Number(wanted.get("step"));
  const named = data.details.find((name) => name === wanted.get("detail") && data.stops[name].step.length);
  useDetail(named ?? data.detail);
  if (isInFocus(step)) {
    goToStep(step, wanted.get("at") === "return");
    return;
  }
  if (wanted.has("step")) toast("This page has no such step, so it starts at the beginning.");
  position = 0;
  show();
}

async function copyLink() {
  if (isFramed) return;
  writeAddress();
  try {
    await navigator.clipboard.writeText(location.href);
    toast(`Copied the link to step ${stops.step[position]}`);
  } catch {
    toast("The address bar holds the link to this step");
  }
}

function setTheme(isDark) {
  root.dataset.theme = isDark ? "dark" : "light";
  drawTimeline(stops);
}

function zoom(factor) {
  const current = Number(root.style.getPropertyValue("--zoom") || 1);
  root.style.setProperty("--zoom", Math.max(0.7, Math.min(current * factor, 2)));
  refit();
}

function enlargeDiagram() {
  byId("enlarge").setAttribute("aria-pressed", document.body.classList.toggle("wide-diagram"));
  show();
}

function refit() {
  drawTimeline(stops);
  show();
}

const actions = {
  into: () => go(position + 1),
  back: () => go(position - 1),
  over: () => go(stops.over[position]),
  out: () => go(stops.out[position]),
  findings: nextNotice,
  link: copyLink,
  theme: () => setTheme(root.dataset.theme !== "dark"),
  enlarge: enlargeDiagram,
  help: () => byId("keys").showModal(),
  "close-keys": () => byId("keys").close(),
};
const backOver = () => go(stops.back_over[position]);
const keys = new Map([
  ...["ArrowRight", "s", "PageDown"].map((key) => [key, actions.into]),
  ...["ArrowLeft", "b", "PageUp"].map((key) => [key, actions.back]),
  ...["ArrowDown", "n"].map((key) => [key, actions.over]),
  ...["ArrowUp", "r"].map((key) => [key, actions.out]),
  ...data.details.map((name, index) => [String(index + 1), () => changeDetail(name)]),
  ["p", backOver],
  ["Home", () => go(0)],
  ["End", () => go(lastPosition())],
  ["/", () => byId("search").focus()],
  ["f", nextNotice],
  ["d", enlargeDiagram],
  ["l", copyLink],
  ["t", actions.theme],
  ["?", actions.help],
  ["+", () => zoom(1.1)],
  ["=", () => zoom(1.1)],
  ["-", () => zoom(1 / 1.1)],
]);

function setUpKeys() {
  let cameByTab = false;
  addEventListener("pointerdown", () => (cameByTab = false));
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    cameByTab ||= key === "Tab";
    if (event.ctrlKey || event.metaKey || event.altKey || target === byId("search") || byId("keys").open) return;
    // Whoever has tabbed to a panel needs the up and down arrows to scroll it.
    if (cameByTab && target.matches("[role=region]") && /^Arrow(Up|Down)$/.test(key)) return;
    const isBackOver = event.shiftKey && key === "ArrowLeft";
    const action = isBackOver ? backOver : keys.get(key.length === 1 ? key.toLowerCase() : key);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  root.dataset.theme = prefersDark.matches ? "dark" : "light";
  if (!stops.step.length) {
    document.body.classList.add("no-stops");
    byId("empty").hidden = false;
    byId("empty").after(byId("notices"));
    showNotices(data.notices);
    return;
  }
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  data.details.forEach((name, index) => {
    const button = element("button", "", name);
    button.title = `Detail: ${name} (${index + 1})`;
    button.disabled = !data.stops[name].step.length;
    button.onclick = () => changeDetail(name);
    byId("details").append(button);
  });
  if (data.notices.length) {
    const gravest = ["error", "warning", "note"].find((name) => data.notices.some((n) => n.severity === name));
    const textContent = `${data.notices.length} finding${data.notices.length === 1 ? "" : "s"}`;
    Object.assign(byId("findings"), { hidden: false, className: `is-${gravest}`, textContent });
  }
  byId("link").hidden = isFramed;
  byId("slider").oninput = () => go(byId("slider").valueAsNumber);
  setUpDiagram(goToStep);
  setUpSearch(level, goToStep);
  setUpKeys();
  addEventListener("hashchange", followAddress);
  addEventListener("resize", refit);
  followAddress();
}

start();
