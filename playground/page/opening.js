// Files from the user's device. They are read here, and sent nowhere.

import { byId, notify, toBase64 } from "./dom.js";
import { label, shortList } from "./labels.js";
import { isFileName } from "./projects.js";
import { viewer } from "./python.js";

const MOST_FILES = 200;
const MOST_BYTES = 20e6;
const CLUTTER = /(^|\/)(\.[^/]*|__pycache__|node_modules|venv|site-packages)(\/|$)/;

export function choose({ folder = false } = {}) {
  const chooser = Object.assign(byId("file-chooser"), { webkitdirectory: folder, value: "" });
  chooser.click();
  return new Promise((resolve) => (chooser.onchange = () => resolve([...chooser.files])));
}

async function read(file, name) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return { name, text };
  } catch {
    // It is no text, then.
  }
  return { name, base64: toBase64(bytes) };
}

async function asScript(notebook, taken) {
  const answer = await viewer().call("keeping.notebook_as_script", { notebook });
  if (answer.problem) throw new Error(answer.problem);
  let stem = notebook.name.replace(/\.ipynb$/i, "");
  while (taken.includes(`${stem}.py`)) stem += "_notebook";
  return { name: `${stem}.py`, text: answer.text, wasNotebook: true };
}

// The likeliest to be the program: a notebook, else a script near the top that no other file imports.
function rank(file, files) {
  if (file.wasNotebook) return 0;
  if (!file.name.endsWith(".py")) return file.name.endsWith(".json") ? 1000 : Infinity;
  const stem = file.name.replace(/^.*\/|\.py$/g, "");
  const imports = files.flatMap((other) => (other === file ? [] : other.text?.match(/^\s*(from|import) .*/gm) ?? []));
  const isImported = stem === "__init__" || imports.some((line) => line.split(/\W+/).includes(stem));
  return 100 * isImported + 10 * file.name.split("/").length - /^(main|train)$/.test(stem);
}

// Gives {files, hasProgram, leftOut}, the program first; or null, having said why.
export async function readAll(chosen) {
  const named = chosen.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name, file]);
  const wanted = named.filter(([name]) => isFileName(name) && !CLUTTER.test(name));
  const isCode = ([name]) => /\.(py|ipynb)$/i.test(name);
  const names = wanted.map(([name]) => name);
  const files = [];
  const leftOut = [];
  let room = MOST_BYTES;
  try {
    for (const [name, file] of wanted.sort((a, b) => isCode(b) - isCode(a))) {
      if (file.size > room || files.length === MOST_FILES) {
        leftOut.push(name);
        continue;
      }
      room -= file.size;
      const content = await read(file, name);
      files.push(/\.ipynb$/i.test(name) ? await asScript(content, names) : content);
    }
  } catch (error) {
    notify(error.message);
    return null;
  }
  const ranks = new Map(files.map((file) => [file, rank(file, files)]));
  files.sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
  return {
    hasProgram: ranks.get(files[0]) < Infinity,
    files: files.map(({ wasNotebook, ...file }) => file),
    leftOut: leftOut.length ? label("leftOut", shortList(leftOut)) : "",
  };
}
