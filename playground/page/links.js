// A program in a link's fragment: JSON, deflated, in base64url. scripts/playground_link.py writes the same.

import { fromBase64, piped, toBase64 } from "./dom.js";
import { isLargeData, plainFiles } from "./files.js";
import { isFileName } from "./projects.js";

const MOST_BYTES = 20e6; // a short link can unpack to any size
const MOST_CHARACTERS = 1e6; // Firefox opens no longer address

// Null if no browser could open it.
async function packed(files, command) {
  const json = new Blob([JSON.stringify({ files, command })]);
  if (json.size > MOST_BYTES) return null;
  const bytes = await piped(json, new CompressionStream("deflate")).arrayBuffer();
  if (bytes.byteLength * (4 / 3) > MOST_CHARACTERS) return null;
  return toBase64(new Uint8Array(bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// Gives {code, leftOut}. If the whole project does not fit, its large data files are left out; if it still
// does not, the code is null.
export async function packedProject({ files, command }) {
  const all = plainFiles(files);
  for (const chosen of [all, all.filter((file) => !isLargeData(file))]) {
    const code = chosen.length && (await packed(chosen, command));
    const leftOut = files.map(({ name }) => name).filter((name) => !chosen.some((file) => file.name === name));
    if (code) return { code, leftOut };
  }
  return { code: null };
}

function limited() {
  let size = 0;
  return new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new Error("too large");
      next.enqueue(chunk);
    },
  });
}

function checkedFile({ name, text, base64 }) {
  if (!isFileName(name)) throw new Error("no file name");
  if (typeof text === "string") return { name, text };
  return { name, base64: toBase64(fromBase64(base64)) };
}

// Throws if the link is damaged. Nothing but files and a command is taken from it.
export async function unpacked(code) {
  const bytes = fromBase64(code.replaceAll("-", "+").replaceAll("_", "/"));
  const stream = piped(bytes, new DecompressionStream("deflate")).body.pipeThrough(limited());
  const { files, command } = await new Response(stream).json();
  const names = new Set(files.map((file) => file.name));
  if (!files.length || names.size < files.length || typeof command !== "string") throw new Error("no program");
  return { files: files.map(checkedFile), command };
}
