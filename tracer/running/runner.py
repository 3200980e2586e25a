"""From a target to a Trace, also when the program fails. A run takes over the process, as a script does."""

import contextlib
import dataclasses
import functools
import importlib.util
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import NamedTuple

from tracer import examples
from tracer.capture.inspection import traceback_entries
from tracer.capture.origins import is_tracer_file
from tracer.errors import TracerError
from tracer.gc_tuning import importing_libraries, leave_to_the_system, make_collections_rare
from tracer.running import imports, programs
from tracer.running.recording import DEFAULT_MAX_EVENTS, BackendName, Recording, import_backend
from tracer.running.targets import Expression, InputSpec, SavedTrace, Script, Target
from tracer.trace import Trace
from tracer.trace.tables import Values

INTERRUPTED = 130
_WORTH_REPORTING = 50_000  # steps


class Request(NamedTuple):
    target: Target
    label: str  # how the command line named the program
    flags: tuple[str, ...] = ()  # and how it said to run it
    backend: BackendName | None = None
    inputs: tuple[InputSpec, ...] = ()
    backward: bool = False
    arguments: tuple[str, ...] = ()
    max_events: int | None = DEFAULT_MAX_EVENTS
    devices: int | None = None
    values: Values | None = None


class Run(NamedTuple):
    trace: Trace
    error: BaseException | None = None  # what ended the program, if it did not simply finish
    advice: str = ""  # for a script that only defines models

    def report(self) -> int:
        """Print what Python would print for the program's ending, and give its exit status."""
        error = self.error
        if self.advice:
            print(f"tracer: {self.advice}", file=sys.stderr)
        if error is None:
            return 0
        if isinstance(error, SystemExit):
            if not (error.code is None or isinstance(error.code, int)):
                print(error.code, file=sys.stderr)
            return _exit_status(error)
        traceback = _without_our_frames(error)
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def run(request: Request) -> Run:
    _check(request)
    target = request.target
    if isinstance(target, SavedTrace):
        return Run(_read_saved(target, request.label))

    path = target.path if isinstance(target, Script) else target.source
    code = programs.compile_file(path) if isinstance(path, Path) else None
    name = request.backend or _default_backend(request)
    # Asked first: once minitorch answers to that name, the question has another answer.
    has_pytorch = importlib.util.find_spec("torch") is not None
    collect_as_usual = make_collections_rare()
    with importing_libraries():
        importlib.import_module("tracer.capture.session")
        if name == "minitorch" and name not in sys.modules:
            leave_to_the_system()
        backend = _start_backend(name, request)
    # With PyTorch chosen, a program's own `import minitorch` must not go unseen.
    if name == "torch" and isinstance(path, Path) and imports.imports_minitorch(path):
        import_backend("minitorch")
    folder, process, streams = os.getcwd(), os.getpid(), programs.StandardStreams()
    if isinstance(target, Script):
        assert code is not None
        names = programs.stage_script(target.path, request.arguments, with_siblings=target.example is None)
        program: Callable[[], object] = functools.partial(exec, code, names)
    else:
        program = _model_program(target, backend, request)

    trace, error = _record(program, request, folder)
    collect_as_usual()
    if os.getpid() != process:  # the program forked, and this is its child
        sys.exit(Run(trace, error).report())
    streams.restore()
    trace = dataclasses.replace(trace, other_backend=_other_backend(trace, _file_of(target), has_pytorch))
    if isinstance(error, TracerError) and isinstance(target, Expression):
        raise error
    return Run(trace, error, _advice(request, trace, error, backend))


def _read_saved(target: SavedTrace, label: str) -> Trace:
    """Suggested commands then name the file, and not the run that made it."""
    from tracer.trace.file import load

    return dataclasses.replace(load(target.path), target=label, flags=())


def _record(
    program: Callable[[], object], request: Request, folder: str
) -> tuple[Trace, BaseException | None]:
    is_example = isinstance(request.target, Script) and request.target.example is not None
    values = request.values or ("full" if is_example else "summary")
    recording = Recording(None, request.max_events or sys.maxsize, values, _progress(request.max_events))
    error: BaseException | None = None
    try:
        with recording:
            try:
                program()
                _wait_for_threads()
            except BaseException as raised:
                error = raised
                raise
            finally:
                os.chdir(folder)  # file names and -o mean the folder that the user is in
    except BaseException as raised:
        if raised is not error:  # not the program's: the recording could not start or end
            raise
    status = _exit_status(error) % 256 if isinstance(error, SystemExit) else 0
    trace = dataclasses.replace(
        recording.trace, target=request.label, flags=request.flags, exit_status=status
    )
    return trace, error


def _file_of(target: Script | Expression) -> Path:
    source = target.path if isinstance(target, Script) else target.source
    return source if isinstance(source, Path) else Path(*source.split(".")).with_suffix(".py")


def _other_backend(trace: Trace, file: Path, has_pytorch: bool) -> BackendName | None:
    if not file.is_file() or imports.imports_minitorch(file):
        return None
    if trace.backend == "minitorch":
        return "torch" if has_pytorch and not trace.simulated_devices else None
    uses_library = any(cls.origin == "library" for cls in trace.classes)
    return "minitorch" if not (uses_library or trace.unheard) and imports.minitorch_can_import(file) else None


def _exit_status(exit: SystemExit) -> int:
    return exit.code or 0 if exit.code is None or isinstance(exit.code, int) else 1


def _progress(limit: int | None) -> Callable[[int], None]:
    """Whole lines, and few: they come between the program's own."""
    stream = sys.stderr

    def report(count: int) -> None:
        rest = "; that is the limit, so the rest of the program runs unrecorded" if count == limit else ""
        with contextlib.suppress(OSError, ValueError):  # the program closed it
            if stream.isatty() and count >= _WORTH_REPORTING:
                print(f"tracer: {count:,} steps recorded{rest}", file=stream, flush=True)

    return report


def _advice(request: Request, trace: Trace, error: BaseException | None, backend: ModuleType) -> str:
    if isinstance(request.target, Script) and not trace.modules and trace.complete:
        classes = vars(sys.modules["__main__"]).items()
        own = {n: c for n, c in classes if type(c) is type and issubclass(c, backend.nn.Module)}
        if models := [name for name, cls in own.items() if cls.__module__ == "__main__"]:
            return (
                f"{request.target.path} defines {', '.join(models[:12])} but builds none. "
                "Name one, and the shape of "
                f'its input: python -m tracer "{request.target.path}:{models[-1]}()" --input 1x3x32x32'
            )
    failed = (
        [event for event in trace.events if event.error and event.function == "embedding"] if error else []
    )
    if failed and any(spec.dtype.startswith("float") for spec in request.inputs):
        return "an Embedding takes whole numbers. Add the dtype to that input, as in --input 2x6:int64"
    return ""


def _check(request: Request) -> None:
    target = request.target
    if not isinstance(target, Expression) and (request.inputs or request.backward):
        what = (
            "a saved trace is not run again"
            if isinstance(target, SavedTrace)
            else "a script makes its own inputs"
        )
        raise TracerError(f"--input and --backward need a model, as in 'model.py:Net()': {what}.")
    if request.backward and not request.inputs:
        raise TracerError("--backward needs a forward pass first. Add --input, such as --input 1x3x32x32.")
    if isinstance(target, SavedTrace) and (request.backend or request.arguments or request.devices):
        raise TracerError("a saved trace is not run again, so leave out --backend, --devices and arguments.")
    if isinstance(target, SavedTrace) and request.max_events != DEFAULT_MAX_EVENTS:
        raise TracerError(
            "--max-events limits a recording, and a saved trace is not run again. Leave it out."
        )
    if isinstance(target, SavedTrace) and request.values:
        raise TracerError("--values says what to record, and a saved trace is not run again. Leave it out.")
    if request.devices and request.backend == "torch":
        raise TracerError("--devices simulates accelerators on minitorch only. Use --backend minitorch.")


def _default_backend(request: Request) -> BackendName:
    target = request.target
    if isinstance(target, Script):
        wants_minitorch = target.example is not None or imports.imports_minitorch(target.path)
    else:
        assert isinstance(target, Expression)
        is_minitorchs = str(target.source).partition(".")[0] == "minitorch"
        wants_minitorch = is_minitorchs or imports.imports_minitorch(_file_of(target))
    if wants_minitorch or request.devices:
        return "minitorch"
    return "torch" if importlib.util.find_spec("torch") else "minitorch"


def _start_backend(name: BackendName, request: Request) -> ModuleType:
    backend = import_backend(name)
    if name == "minitorch":
        from minitorch import _for_children, alias

        alias.install()
        _for_children.offer()
        example = request.target.example if isinstance(request.target, Script) else None
        devices = (
            examples.SIMULATED_DEVICES.get(example or "", 0) if request.devices is None else request.devices
        )
        if devices:
            backend.simulate_devices(devices)
    return backend


def _model_program(target: Expression, backend: ModuleType, request: Request) -> Callable[[], object]:
    """The import is not recorded: the trace is of the expression."""
    from tracer.running.expressions import ModelProgram

    try:
        if isinstance(target.source, Path):
            module = programs.import_file(target.source, request.arguments)
        else:
            module = programs.import_module(target.source, request.arguments)
    except TracerError:
        raise
    except BaseException as error:
        if isinstance(error, ImportError) and isinstance(target.source, str) and "--backend" in str(error):
            raise TracerError(str(error)) from None
        failure = error

        def fail() -> None:
            raise failure

        return fail
    return ModelProgram(target, module, backend, request.inputs, request.backward).run


def _wait_for_threads() -> None:
    """Python waits for a script's threads before it exits. Pool workers only ever end at exit."""
    for thread in threading.enumerate():
        is_pool_worker = (
            getattr(getattr(thread, "_target", None), "__module__", "") == "concurrent.futures.thread"
        )
        is_pool_manager = type(thread).__module__.startswith("concurrent.futures")
        if thread is not threading.current_thread() and not (
            thread.daemon or is_pool_worker or is_pool_manager
        ):
            thread.join()


def _without_our_frames(error: BaseException) -> TracebackType | None:
    """The usual traceback: it starts at the program, and does not end in the recorder's callback."""
    kept = None
    for entry in reversed(traceback_entries(error)):
        file = entry.tb_frame.f_code.co_filename
        if not is_tracer_file(file) and not file.startswith("<frozen importlib"):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept
