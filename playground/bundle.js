// node bundle.js FOLDER SITE_PACKAGES: page.js and worker.js, each with the libraries that it imports.

import { readFileSync } from "node:fs";
import { build } from "esbuild";

const [outdir, sitePackages] = process.argv.slice(2);
const { info } = JSON.parse(readFileSync("node_modules/pyodide/pyodide-lock.json"));

await build({
  entryPoints: { page: "page/main.js", worker: "sandbox/worker.js" },
  outdir,
  bundle: true,
  minify: true,
  format: "iife",
  external: ["node:*", "ws"], // what Pyodide uses under Node.js only
  define: {
    __LOCK_FILE__: JSON.stringify({ info, packages: {} }),
    __SITE_PACKAGES__: JSON.stringify(sitePackages),
    "import.meta.url": '"https://playground.invalid/"',
  },
  logLevel: "error",
});
