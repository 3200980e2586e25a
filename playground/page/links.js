// A program in a link's fragment: JSON, deflated, in base64url. scripts/playground_link.py writes the same.

import { fromBase64, piped, toBase64 } from "./dom.js";
import { isFileName } from "./projects.js";

const MOST_BYTES = 20e6; // a short link can unpack to any size

export async function packed({ files, command }) {
  const bytes = await piped(JSON.stringify({ files, command }), new CompressionStream("deflate")).arrayBuffer();
  return toBase64(new Uint8Array(bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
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
