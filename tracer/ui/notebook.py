"""The `%%trace` cell magic, which `%load_ext tracer` registers."""

import argparse
import ast
import importlib.util
import io
import shlex
import sys
from collections.abc import Callable
from typing import Any, Protocol

from IPython.core.error import UsageError
from IPython.display import publish_display_data

from tracer.analysis.focus import focus
from tracer.errors import TracerError
from tracer.running.recording import (
    BACKENDS,
    DEFAULT_MAX_EVENTS,
    BackendName,
    Recording,
    import_backend,
    record,
)
from tracer.ui import terminal
from tracer.ui.options import Parser, add_focus_options, add_values_option, focus_from, whole_number
from tracer.views.page import inline_page


class Shell(Protocol):
    """The part of IPython's shell that is used here."""

    user_ns: dict[str, Any]
    execution_count: int
    compile: Any

    def transform_cell(self, raw_cell: str) -> str: ...

    def register_magic_function(self, func: Callable[..., object], magic_kind: str) -> None: ...


def register(shell: Shell) -> None:
    def trace(line: str, cell: str) -> object:
        try:
            return _trace_cell(shell, line, cell)
        except _WrongUsage as mistake:
            raise UsageError(str(mistake)) from None

    trace.__doc__ = _parser().format_help()
    shell.register_magic_function(trace, "cell")


class _WrongUsage(Exception):
    """Unlike a TracerError, this cannot come from the cell's own code."""


def _parser() -> Parser:
    parser = Parser("", "Run the cell, and show what its modules did.")
    parser.prog = "%%trace"
    parser.add_argument("name", nargs="?", metavar="NAME", help="a variable that receives the Trace")
    parser.add_argument("--backend", choices=BACKENDS, help="what `import torch` means")
    parser.add_argument(
        "--max-events",
        type=whole_number,
        default=DEFAULT_MAX_EVENTS,
        metavar="N",
        help="stop recording after N events (0 for no limit)",
    )
    add_values_option(parser)
    add_focus_options(parser)
    return parser


def _trace_cell(shell: Shell, line: str, cell: str) -> object:
    try:
        options = _parser().parse(shlex.split(line, comments=True))
    except (TracerError, ValueError) as mistake:
        raise _WrongUsage(mistake) from None
    except SystemExit:  # --help has been printed
        return None
    if options.name is not None and not options.name.isidentifier():
        raise _WrongUsage(f"{options.name!r} cannot name the variable that receives the trace.")

    # The magic's own line stays, so that line numbers are the cell's. The cache lets the source be found.
    source = f"# %%trace {line}".rstrip() + "\n" + shell.transform_cell(cell)
    filename = shell.compile.cache(source, shell.execution_count, raw_code=source)
    tree = ast.parse(source, filename)
    try:
        recording = record(
            _prepare_backend(options.backend, tree), options.max_events or None, options.values or "summary"
        )
    except TracerError as mistake:
        raise _WrongUsage(mistake) from None

    last = tree.body[-1] if tree.body else None
    value = None
    if isinstance(last, ast.Expr) and not source.rstrip().endswith(";"):
        tree.body.pop()
        value = compile(ast.Expression(last.value), filename, "eval", dont_inherit=True)
    statements = compile(tree, filename, "exec", dont_inherit=True)
    try:
        with recording:
            exec(statements, shell.user_ns)
            return None if value is None else eval(value, shell.user_ns)
    finally:
        _show(shell, recording, options)


def _show(shell: Shell, recording: Recording, options: argparse.Namespace) -> None:
    """A mistake here is only printed, so that it cannot hide the cell's own exception."""
    try:
        trace, chosen, text = recording.trace, focus_from(options), io.StringIO()
        if options.name:
            shell.user_ns[options.name] = trace
        terminal.show(focus(trace, chosen), ascii=options.ascii, file=text)
        forms = {"text/html": inline_page(trace, chosen), "text/plain": text.getvalue()}
        publish_display_data(forms)  # type: ignore[no-untyped-call]
    except TracerError as mistake:
        print(f"tracer: {mistake}", file=sys.stderr)


def _prepare_backend(named: BackendName | None, cell: ast.Module) -> BackendName | None:
    """Import what the cell is about to import: a backend must be there before the recording starts."""
    imports = _imports(cell)
    packages = {name.partition(".")[0] for name in imports}
    loaded = getattr(sys.modules.get("torch"), "__name__", None)  # "minitorch" under the alias
    has_minitorch = "minitorch" in packages or "minitorch" in sys.modules
    if named == "torch":
        return named
    if named == "minitorch":
        if loaded != "torch":
            _alias_minitorch()
        elif "torch" in packages or not has_minitorch:
            raise TracerError(
                "the real PyTorch is already imported here, so `import torch` cannot mean minitorch. "
                "Restart the kernel, or write `import minitorch as torch`."
            )
        return named
    if "minitorch" in packages:
        import_backend("minitorch")
    needs_torch = "torch" in packages and "minitorch.alias" not in imports or not has_minitorch
    if needs_torch and loaded is None:
        if importlib.util.find_spec("torch") is None:
            _alias_minitorch()
        else:
            importlib.import_module("torch")
    return None


def _alias_minitorch() -> None:
    from minitorch import alias

    if not alias.is_installed():
        alias.install()
        print("From now on, `import torch` means minitorch in this notebook.")


def _imports(cell: ast.Module) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(cell):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
    return names
