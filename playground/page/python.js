// Pythons, each a worker inside the sandbox frame. docs/playground.md says why there are two kinds.

import { built, element, piped } from "./dom.js";

export class Stopped extends Error {}
export class Crashed extends Error {}
export class NotLoaded extends Error {}

const living = new Map();
let lastId = 0;
let loading = null;
let onProgress = () => {};

async function fetchPart(file, count) {
  const response = await fetch(file);
  if (!response.ok) throw new Error(`${file}: ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, next) {
      count(chunk.length);
      next.enqueue(chunk);
    },
  });
  const packed = await new Response(response.body.pipeThrough(counter)).arrayBuffer();
  return piped(packed, new DecompressionStream("gzip")).blob();
}

async function fetchParts() {
  const total = built.parts.reduce((sum, part) => sum + part.size, 0);
  let done = 0;
  const count = (bytes) => onProgress((done += bytes), total);
  const entries = built.parts.map(async ({ name, file }) => [name, await fetchPart(file, count)]);
  const parts = Object.fromEntries(await Promise.all(entries));
  return { ...parts, worker: new Blob([parts.worker], { type: "text/javascript" }) };
}

function openFrame() {
  const frame = element("iframe", { src: built.frame, hidden: true, sandbox: "allow-scripts" });
  addEventListener("message", ({ source, data }) => {
    if (source === frame.contentWindow) living.get(data.failed)?.end(new Crashed(data.message));
  });
  document.body.append(frame);
  return new Promise((resolve) => (frame.onload = () => resolve(frame.contentWindow)));
}

function load() {
  loading ??= fetchParts().then(
    async (parts) => ({ parts, frame: await openFrame() }),
    (error) => {
      loading = null;
      throw new NotLoaded(error.message);
    },
  );
  return loading;
}

class Python {
  #id = ++lastId;
  #port;
  #frame;
  #waiting = [];
  #ending = null;
  #hasStarted = false;
  onOutput = () => {};

  constructor(role) {
    const channel = new MessageChannel();
    this.#port = channel.port1;
    this.#port.onmessage = ({ data }) => this.#hear(data);
    living.set(this.#id, this);
    load().then(
      ({ parts, frame }) => {
        if (this.#ending) return;
        this.#frame = frame;
        frame.postMessage({ id: this.#id, parts }, "*", [channel.port2]);
      },
      (error) => this.end(error),
    );
    this.ready = this.call(`${role}.prepare`);
    this.ready.then(
      () => (this.#hasStarted = true),
      () => {}, // whoever calls next is told
    );
  }

  get hasEnded() {
    return this.#ending !== null;
  }

  get isBusy() {
    return this.#hasStarted && this.#waiting.length > 0;
  }

  call(name, values = {}) {
    if (this.#ending) return Promise.reject(this.#ending);
    this.#port.postMessage({ name, argumentsText: JSON.stringify(values) });
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  end(reason = new Stopped()) {
    if (this.#ending) return;
    this.#ending = reason;
    this.#port.close();
    this.#frame?.postMessage({ id: this.#id }, "*");
    living.delete(this.#id);
    for (const { reject } of this.#waiting.splice(0)) reject(reason);
  }

  #hear({ answer, crash, stream, text }) {
    try {
      if (crash) throw new Error(crash);
      if (stream) {
        this.onOutput(stream, String(text));
        return;
      }
      const value = JSON.parse(answer);
      this.#waiting.shift().resolve(value);
    } catch (error) {
      this.end(new Crashed(error.message.slice(0, 200)));
    }
  }
}

// Starting one takes seconds, so some stand ready. A device with little memory gets one only.
const SPARES = navigator.deviceMemory < 4 ? 1 : 2;
let spares = [];
let lasting = null;

// The one that makes the views. It never runs a program.
export function viewer() {
  if (!lasting || lasting.hasEnded) lasting = new Python("viewing");
  return lasting;
}

export function refillSpares() {
  spares = spares.filter((spare) => !spare.hasEnded);
  while (spares.length < SPARES) spares.push(new Python("running"));
}

// One that has run nothing yet.
export function takeRunner() {
  refillSpares();
  return spares.shift();
}

export function warmUp(showProgress) {
  onProgress = showProgress;
  refillSpares();
  return Promise.all([spares[0].ready, viewer().ready]);
}
