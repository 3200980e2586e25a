// Reads a JSON object of diagrams, and prints for each its type or the error of Mermaid's parser.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

// Mermaid cleans labels with DOMPurify, which looks for a window as it loads.
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");

const results = {};
for (const [name, text] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  try {
    results[name] = (await mermaid.parse(text)).diagramType;
  } catch (error) {
    results[name] = `error: ${error.message}`;
  }
}
console.log(JSON.stringify(results));
