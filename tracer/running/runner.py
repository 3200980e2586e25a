"""From a target to a Trace, also when the program fails. A run takes over the process, as a script does."""

import contextlib
import dataclasses
import importlib.util
import io
import linecache
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from tracer import examples
from tracer.capture.inspection import traceback_entries
from tracer.capture.origins import is_tracer_file
from tracer.errors import INTERRUPTED, TracerError
from tracer.gc_tuning import leave_to_the_system, make_collections_rare, making_lasting_objects
from tracer.running import imports, process, programs
from tracer.running.recording import (
    DEFAULT_MAX_EVENTS,
    STEPPED_BRANCHES,
    BackendName,
    Recording,
    Stopped,
    import_backend,
)
from tracer.running.targets import Expression, InputSpec, Module, SavedTrace, Script, Target
from tracer.trace import Trace
from tracer.trace.tables import Values

if TYPE_CHECKING:
    from tracer.capture.logger.keeping import Keeper
    from tracer.running.short_runs import BatchLimit, RoundLimit

SHOWN_WHOLE = 5_000  # events; a view of a longer run gains nothing from its repeats
_WATCHED_OPS = 2_000  # for a NaN, by a view that only prints; more would slow a long run down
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
    rounds: int | None = None
    batches: int | None = None
    thins_early: bool = True  # False: only past `max_events`
    finds_non_finite: bool = False
    follows_numbers: bool = False
    is_stepped: bool = False  # as it may be, too, once it is saved
    command: tuple[str, ...] = ()  # all that followed `python -m tracer`
    output: str | None = None  # the file that the answer is saved in
    keeper: "Keeper | None" = None
    is_compared: bool = False  # with another run, number by number


class Run(NamedTuple):
    trace: Trace
    error: BaseException | None = None  # what ended the program, if it did not simply finish
    advice: str = ""  # on how to run it instead

    def report(self) -> int:
        """Print what Python would print for the program's ending, and give its exit status."""
        error = self.error
        if self.advice:
            print(f"tracer: {self.advice}", file=sys.stderr)
        if error is None:
            return 0
        if isinstance(error, Stopped):
            return error.status
        if isinstance(error, SystemExit):
            if not (error.code is None or isinstance(error.code, int)):
                print(error.code, file=sys.stderr)
            return _exit_status(error)
        traceback = _without_our_frames(error)
        # Python's own hook reads the files anew, which may have been edited, and knows no notebook's cells.
        show = sys.excepthook if sys.excepthook is not sys.__excepthook__ else _print_exception
        show(type(error), error.with_traceback(traceback), traceback)
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def read_saved(request: Request) -> Trace:
    """Load a saved trace. Suggested commands then name the file, and not the run that made it."""
    from tracer.trace.file import load

    _check(request)
    assert isinstance(request.target, SavedTrace)
    return dataclasses.replace(load(request.target.path), target=request.label, flags=())


def run(request: Request, on_sudden_exit: Callable[[Run], NoReturn]) -> Run:
    """If the program calls `os._exit`, this never returns, and `on_sudden_exit` gets the run."""
    _check(request)
    target = request.target
    assert not isinstance(target, SavedTrace)
    file = file_of(target)
    is_file = not isinstance(target, Expression) or isinstance(target.source, Path)
    codes = programs.compile_file(file) if is_file else []
    name = request.backend or _default_backend(request, file)
    # Asked before the alias is installed, which would make `torch` always findable.
    has_pytorch = importlib.util.find_spec("torch") is not None
    collect_as_usual = make_collections_rare()
    with making_lasting_objects():
        importlib.import_module("numpy")  # first: deep inside other imports, it takes milliseconds longer
        importlib.import_module("tracer.capture.session")
        if name == "minitorch" and name not in sys.modules:
            leave_to_the_system()
        backends = [_start_backend(name, request)]
    # With PyTorch chosen, a program's own `import minitorch` must not go unseen.
    if name == "torch" and is_file and imports.imports_minitorch(file):
        backends.append(import_backend("minitorch"))
    for backend in backends if request.is_compared else ():
        from tracer.running.comparable import make_comparable

        make_comparable(backend)
    limit, cut = _shorten(request, backends)
    recording = _recording(request, limit)
    own_process, process_state = os.getpid(), process.ProcessState()
    program = _stage(target, codes, backends[0], request, process_state)

    def conclude(error: BaseException | None) -> Run:
        recording.__exit__(None, error, None)
        collect_as_usual()
        if os.getpid() != own_process:  # the program forked, and this is its child
            sys.exit(Run(recording.trace, error).report())
        process_state.restore()
        trace = recording.trace
        gaps = tuple(dict.fromkeys([*trace.gaps, *([limit.reason] if limit and limit.stops else [])]))
        trace = dataclasses.replace(
            trace,
            target=request.label,
            flags=request.flags,
            exit_status=_exit_status(error) % 256 if isinstance(error, SystemExit) else 0,
            other_backend=_other_backend(trace, file, has_pytorch),
            complete=not gaps,
            gaps=gaps,
            batches_per_pass=request.batches if cut and cut.was_reached else None,
        )
        if isinstance(error, TracerError) and isinstance(target, Expression):
            raise error
        return Run(
            trace, error, _advice(request, trace, error, backends[0]) or (cut.advice(error) if cut else "")
        )

    ending: BaseException | None = None
    recording.__enter__()
    try:
        with process.catching_sudden_ends(lambda status: on_sudden_exit(conclude(SystemExit(status)))):
            program()
            process.wait_for_threads()
    except BaseException as raised:
        ending = raised
    return conclude(ending)


def _stage(
    target: Script | Module | Expression,
    codes: list[CodeType],
    backend: ModuleType,
    request: Request,
    process_state: process.ProcessState,
) -> Callable[[], object]:
    if isinstance(target, Expression):
        return _model_program(target, backend, request)
    if isinstance(target, Module):
        program = programs.stage_module(target.name, request.arguments)
        process_state.make_way_for(os.getcwd())
        return program
    if target.example is None:
        process_state.make_way_for(os.path.dirname(os.path.realpath(target.path)))
    return programs.stage_script(target.path, codes, request.arguments)


def _shorten(request: Request, backends: list[ModuleType]) -> "tuple[RoundLimit | None, BatchLimit | None]":
    if not (request.rounds or request.batches):
        return None, None
    from tracer.running.backups.audit import audit_saves
    from tracer.running.short_runs import BatchLimit, RoundLimit, announce

    print(announce(request.rounds, request.batches), file=sys.stderr, flush=True)
    cut = BatchLimit(request.batches) if request.batches else None
    for backend in backends:
        audit_saves(backend)
        if cut:
            cut.cut_passes(backend)
    return RoundLimit(request.rounds) if request.rounds else None, cut


def _recording(request: Request, limit: "RoundLimit | None") -> Recording:
    is_example = isinstance(request.target, Script) and request.target.example is not None
    max_events = request.max_events or sys.maxsize
    return Recording(
        None,
        max_events,
        request.values or ("full" if is_example else "summary"),
        whole_up_to=SHOWN_WHOLE if request.thins_early else max_events,
        finds_non_finite=request.finds_non_finite,
        watched_ops=sys.maxsize if request.output or request.follows_numbers else _WATCHED_OPS,
        follows_numbers=request.follows_numbers,
        follows_training=bool(request.output or request.follows_numbers or request.finds_non_finite),
        branches_until=STEPPED_BRANCHES if request.is_stepped else None,
        on_milestone=_progress(request.max_events),
        on_boundary=limit and limit.at_boundary,
        folder=os.getcwd(),
        keeper=request.keeper,
    )


def file_of(target: Script | Module | Expression) -> Path:
    source = target.source if isinstance(target, Expression) else target.path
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
    """Reports the count of steps in whole lines, since they come between the program's own."""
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
    if isinstance(target, SavedTrace) and (request.rounds or request.batches):
        raise TracerError("--rounds and --batches shorten a run, and a saved trace is not run again.")
    if isinstance(target, SavedTrace) and request.values:
        raise TracerError("--values says what to record, and a saved trace is not run again. Leave it out.")
    if request.devices and request.backend == "torch":
        raise TracerError("--devices simulates accelerators on minitorch only. Use --backend minitorch.")


def _default_backend(request: Request, file: Path) -> BackendName:
    target = request.target
    is_example = isinstance(target, Script) and target.example is not None
    is_minitorchs = isinstance(target, Expression) and str(target.source).partition(".")[0] == "minitorch"
    wants_minitorch = is_example or is_minitorchs or imports.imports_minitorch(file)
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
    return ModelProgram(target, module, backend, request.inputs, request.backward, request.is_compared).run


def _print_exception(kind: type[BaseException], error: BaseException, start: TracebackType | None) -> None:
    import traceback

    for name, entry in list(linecache.cache.items()):
        if len(entry) == 4:  # without its time, it is not read again
            linecache.cache[name] = entry[0], None, entry[2], entry[3]
    text = "".join(traceback.format_exception(kind, error, start))
    if sys.version_info < (3, 12) and isinstance(error, NameError | AttributeError):
        with contextlib.redirect_stderr(io.StringIO()) as pythons:
            sys.__excepthook__(kind, error, start)  # only this suggests the name that was meant
        text = "".join(text.splitlines(True)[:-1] + pythons.getvalue().splitlines(True)[-1:])
    if sys.stderr is not None:
        sys.stderr.write(text)


def _without_our_frames(error: BaseException) -> TracebackType | None:
    """The usual traceback: it starts at the program, and does not end in the recorder's callback."""
    kept = None
    for entry in reversed(traceback_entries(error)):
        file = entry.tb_frame.f_code.co_filename
        if not is_tracer_file(file) and not file.startswith("<frozen importlib"):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept
