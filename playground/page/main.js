// Start here: this joins the parts, and opens what the address names.

import { built, byId, notify } from "./dom.js";
import { desk, firstExample, openProject, project, setCommand, setUpDesk, showLine } from "./desk.js";
import { setUpExercises, takeHint } from "./exercises.js";
import { label, language, setLanguage } from "./labels.js";
import { enlargeResults, setUpLayout } from "./layout.js";
import { packed, unpacked } from "./links.js";
import { find } from "./projects.js";
import { askWhy, labelResults, setUpResults } from "./results.js";
import { loadPython, run, startAfresh, stop } from "./running.js";
import { store, stored } from "./storage.js";
import { actions } from "./text.js";

const LONG_LINK = 8000;

function speak(chosen) {
  setLanguage(chosen);
  store("language", language);
  byId("home").href = built.homes[language];
  labelResults();
}

function lastProject() {
  const last = stored("last");
  return (last && find(last.kind, last.name)) ?? firstExample();
}

async function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  speak(wanted.get("lang") ?? stored("language") ?? navigator.language.slice(0, 2));
  const kind = ["example", "exercise", "own"].find((each) => wanted.has(each));
  let found = kind && find(kind, wanted.get(kind));
  let complaint = kind && !found && label("unknown", wanted.get(kind));
  if (wanted.has("code")) {
    const content = await unpacked(wanted.get("code")).catch(() => null);
    found = content && { kind: "link", name: content.files[0].name, ...content };
    complaint = !found && label("badLink");
  }
  openProject(found ?? lastProject());
  if (complaint) notify(complaint);
}

function switchLanguage() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  wanted.set("lang", language === "zh" ? "en" : "zh");
  history.replaceState(null, "", `#${wanted}`);
  followAddress();
}

async function share() {
  const link = new URL(`#code=${await packed(project)}&lang=${language}`, location.href).href;
  byId("link").value = link;
  byId("sharing-note").textContent = label(link.length > LONG_LINK ? "longLink" : "shareNote");
  byId("copy").textContent = label("copy");
  byId("sharing").showModal();
  byId("link").select();
}

// navigator.clipboard is missing on a classroom's plain http.
function copyLink() {
  byId("link").select();
  if (document.execCommand("copy")) byId("copy").textContent = label("copied");
}

function runSuggestion(command) {
  if (project.kind !== "link") setCommand(command);
  byId("command").value = command;
  run(command);
}

function setUpRunning() {
  byId("command-line").onsubmit = (event) => {
    event.preventDefault();
    run(byId("command").value);
  };
  byId("stop").onclick = stop;
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    byId("run").click();
  });
  desk.addEventListener("open", startAfresh);
  Object.assign(actions, { command: runSuggestion, step: askWhy, hint: takeHint });
  actions.flags = (flags) => runSuggestion(byId("command").value.replace(/ -- |$/, (rest) => ` ${flags}${rest}`));
  actions.place = (file, line) => {
    enlargeResults(false);
    showLine(file, line);
  };
}

function start() {
  setUpLayout();
  setUpDesk();
  setUpResults();
  setUpExercises();
  setUpRunning();
  byId("share").onclick = share;
  byId("copy").onclick = copyLink;
  addEventListener("hashchange", followAddress);
  byId("language").onclick = switchLanguage;
  followAddress();
  const isFile = location.protocol === "file:";
  document.body.classList.toggle("as-file", isFile);
  byId("as-file").hidden = !isFile;
  if (!isFile) loadPython();
}

start();
