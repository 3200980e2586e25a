// What the program prints. It is drawn once a frame, however fast it comes.

import { byId, element } from "./dom.js";
import { label } from "./labels.js";
import { linked } from "./text.js";

const log = byId("output");
let pending = [];

function draw() {
  for (const { stream, text } of pending.splice(0)) {
    if (stream === "gap") log.append(element("span", { className: "role-quiet" }, `\n${label("gap")}\n`));
    else if (stream === "stderr") log.append(element("span", { className: "stderr" }, ...linked(text)));
    else log.append(text);
  }
  byId("printed").hidden = !log.hasChildNodes();
  log.scrollTop = log.scrollHeight;
}

export function print(stream, text) {
  if (!pending.length) requestAnimationFrame(draw);
  const last = pending.at(-1);
  if (last?.stream === stream && stream === "stdout") last.text += text;
  else pending.push({ stream, text });
}

export function clearOutput() {
  pending = [];
  log.replaceChildren();
  byId("printed").hidden = true;
}
