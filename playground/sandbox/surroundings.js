// Pyodide looks at its surroundings when it is imported, so this comes first.

// A sandboxed frame can start only classic workers. Pyodide refuses those, though once bundled it needs no module.
self.importScripts = undefined;

export const BASE = "https://playground.invalid/";

// Pyodide fetches its own files. Here there is no network, so it is answered from memory.
export async function servingFiles(files, work) {
  const realFetch = self.fetch;
  self.fetch = async (address) => {
    const name = String(address).slice(BASE.length);
    const type = name.endsWith(".wasm") ? "application/wasm" : "application/zip";
    return new Response(files[name], { headers: { "Content-Type": type } });
  };
  try {
    return await work();
  } finally {
    self.fetch = realFetch;
  }
}
