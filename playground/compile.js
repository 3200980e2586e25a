// node compile.js FOLDER PLACE: bytecode for FOLDER, made by the Python that will run it, where it will be at PLACE.

import { loadPyodide } from "pyodide";

const [folder, place] = process.argv.slice(2);
const python = await loadPyodide();
python.FS.mkdirTree("/folder");
python.FS.mount(python.FS.filesystems.NODEFS, { root: folder }, "/folder");
python.globals.set("place", place);

// Unchecked, since the files get new dates in the browser. In a zip, bytecode lies beside its source.
const isWhole = python.runPython(`
import compileall, py_compile
compileall.compile_dir(
    "/folder",
    ddir=place,
    quiet=1,
    legacy=place.endswith(".zip"),
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
)`);
process.exit(isWhole ? 0 : 1);
