// Results belong to the files and the command that produced them. While those differ, the results are outdated:
// they are labelled and dimmed, their marks leave the editor, and Download is off. Undoing the edit undoes this.

import { project } from "./desk.js";
import { byId } from "./dom.js";
import { markLines } from "./editor.js";
import { isSameFiles, plainFiles } from "./files.js";

let source = null; // the {files, command} of the last run or check
let marks = [];
export let isOutdated = false;

const currentSource = () => ({ files: plainFiles(project.files), command: byId("command").value });

function show() {
  byId("outdated").hidden = !isOutdated;
  byId("results").classList.toggle("is-outdated", isOutdated);
  markLines(isOutdated ? [] : marks);
}

// For a run or a check that starts now. Returns the files to give it.
export function recordSource() {
  source = currentSource();
  isOutdated = false;
  show();
  return source.files;
}

export function forgetSource() {
  source = null;
  isOutdated = false;
  show();
}

export function setMarks(found) {
  marks = found;
  show();
}

// After an edit. Returns whether that changed `isOutdated`.
export function compareSource() {
  const { files, command } = currentSource();
  const differs = source !== null && !(command === source.command && isSameFiles(files, source.files));
  if (differs === isOutdated) return false;
  isOutdated = differs;
  show();
  return true;
}
