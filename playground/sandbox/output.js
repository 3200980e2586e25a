// What a program prints goes to the page at once, since a busy worker runs no timer and Stop gives no warning.
// A flood would stall the page, so past a limit only the end is kept, which has the traceback.

const MOST_WRITES = 6000;
const MOST_CHARACTERS = 300_000;
const END_KEPT = 8000;

export class Output {
  #writes = 0;
  #characters = 0;
  #end = null;

  constructor(send) {
    this.send = send;
  }

  stream(name) {
    const decoder = new TextDecoder();
    return {
      write: (bytes) => {
        this.#write(name, decoder.decode(bytes, { stream: true }));
        return bytes.length;
      },
    };
  }

  #write(stream, text) {
    this.#writes += 1;
    this.#characters += text.length;
    if (this.#writes <= MOST_WRITES && this.#characters <= MOST_CHARACTERS) {
      this.send({ stream, text });
      return;
    }
    if (this.#end === null) this.send({ stream: "gap", text: "" });
    this.#end = ((this.#end ?? "") + text).slice(-END_KEPT);
  }

  finish() {
    if (this.#end) this.send({ stream: "stdout", text: this.#end });
    this.#end = null;
  }
}
