"""Questions about a teacher's program, as the files of exercises."""

import ast
import base64
import json
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.exercises.catalogue import CHECKS, HIDDEN, SETTINGS, SOLUTION, STARTER, as_toml
from tracer.classroom.exercises.exercise_text import without_docstring
from tracer.classroom.exercises.questions import Question, Questions
from tracer.classroom.sources import read_source
from tracer.trace import Trace
from tracer.trace.redaction import mask_source
from tracer.trace.tables import SourceFile

_WIDTH = 105
_POINTS = 2
_OWN_STATE = re.compile(r"def (state_dict|_save_to_state_dict|get_extra_state)\(")

_CHECKS = """\
import base64
import json

from tracer.classroom import expect_prediction

# From the program's trace. It is encoded so that nobody reads it by accident, which is all that this does.
KEY = "{key}"


def test_{topic}(student):
    answer, concepts = json.loads(base64.b64decode(KEY))
    expect_prediction(student, "{variable}", answer, concept=concepts.get)
"""


@dataclass(frozen=True)
class Listing:
    """The program as a student gets it."""

    text: str
    files: tuple[str, ...]
    run_as: str  # its target and flags; "" for a saved trace
    show: str  # the arguments of the tracer command that runs it; "" if it needs more than this text


def quiz(trace: Trace, listing: Listing, name: str, *, hidden: bool) -> dict[str, dict[str, str]]:
    """The text of each file of each exercise."""
    questions = Questions(trace)
    asked = [q for q in questions.answerable() if q.topic != "keys" or not _OWN_STATE.search(listing.text)]
    setting = f"The model in question is {questions.model}.", f"题目问的模型是 {questions.model}。"
    if listing.run_as:
        setting = (
            f"{setting[0]} The program was run as: {listing.run_as}",
            f"{setting[1]}程序是这样运行的：{listing.run_as}",
        )
    return {
        f"predict_{name}_{question.topic}": _files(question, order, listing, setting, hidden)
        for order, question in enumerate(asked, 1000)
    }


def listing_of(trace: Trace, main: Path | None) -> Listing:
    """The main file as it is, and the program's other files as comments. `main` is None if unknown."""
    sources = {
        (path := Path(trace.unsaved.paths.get(key, source.path)).resolve()): _text_of(source, path)
        for key, source in trace.files.items()
        if source.origin == "user" and not source.path.startswith("<command")
    }
    flags = [flag for flag in trace.flags if not flag.startswith("--backend")]
    run_as = (
        "" if (trace.target or "").strip("\"'").endswith(".json") else " ".join([trace.target or "", *flags])
    )
    run_as = mask_source(run_as, trace)
    if main and main.suffix.lower() == ".ipynb":
        return Listing(_as_comment(main.name, mask_source(_cells_of(main), trace)), (main.name,), run_as, "")
    if main and main.is_file():
        sources = {main.resolve(): read_source(main)} | sources
    code, neighbours = "", {}
    if sources and (main or len(sources) == 1):
        first = next(iter(sources))
        with suppress(SyntaxError):  # of a saved trace, only excerpts may be left
            code = without_docstring(sources[first]) if first.is_file() else ""
            neighbours = _imported(code, first.parent)
    sources = {path: mask_source(text, trace) for path, text in (sources | neighbours).items()}
    code = mask_source(code, trace)
    quoted = [_as_comment(path.name, text) for path, text in list(sources.items())[bool(code) :]]
    show = _command(trace, main) if code and main and not quoted else ""
    return Listing(
        "\n\n".join(filter(None, [code, *quoted])), tuple(path.name for path in sources), run_as, show
    )


def _files(
    question: Question, order: int, listing: Listing, setting: tuple[str, str], hidden: bool
) -> dict[str, str]:
    task = textwrap.fill(f"{question.task[0]} Answer at the end of this file.", _WIDTH) + f"\n\n{setting[0]}"
    docstring = f"{question.title[0]}.\n\n{task}".replace("\\", "\\\\").replace('"""', r"\"\"\"")
    program = f'"""{docstring}\n"""\n\n{listing.text}'.rstrip() + f"\n\n\n{question.variable} = "
    chinese = "\n".join(re.findall("[^。；]+[。；]?", question.task[1] + "答案写在文件末尾。"))
    settings = {
        "title": question.title[0],
        "kind": "predict",
        "lesson": question.lesson,
        "order": order,
        "points": _POINTS,
        "by_item": True,
        "show": listing.show,
        "hints": [question.hint[0]],
    }
    translation = {
        "tests": {f"test_{question.topic}": question.title[1]},
        "title": question.title[1],
        "task": f"{chinese}\n\n{setting[1]}",
        "hints": [question.hint[1]],
    }
    key = base64.b64encode(json.dumps([question.answer, question.concepts]).encode()).decode()
    return {
        SETTINGS: f"{_table(settings)}\n[zh]\n{_table(translation)}",
        STARTER: program + _written(question, is_blank=True),
        SOLUTION: program + _written(question, is_blank=False),
        HIDDEN if hidden else CHECKS: _CHECKS.format(
            key=key, topic=question.topic, variable=question.variable
        ),
    }


def _written(question: Question, *, is_blank: bool) -> str:
    if not isinstance(question.answer, Mapping):
        return f"{[] if is_blank else question.answer}\n"
    lines = [f"    {as_toml(key)}: {'...' if is_blank else repr(v)},\n" for key, v in question.answer.items()]
    return "{\n" + "".join(lines) + "}\n"


def _table(settings: Mapping[str, object]) -> str:
    return "".join(f"{key} = {as_toml(value)}\n" for key, value in settings.items())


def _command(trace: Trace, main: Path) -> str:
    """Exercises are shown on minitorch, and the command has no room for a script's own arguments."""
    if "minitorch" not in (trace.backend, trace.other_backend) or any(f[:3] == "-- " for f in trace.flags):
        return ""
    # The file's name stands between an opening quote, if there is one, and the colon.
    expression = re.match(rf"""(["']?).*?{re.escape(main.name)}(:.*)""", trace.target or "")
    words = [f"{expression[1]}{{file}}{expression[2]}" if expression else "{file}"]
    words += [flag for flag in trace.flags if flag.startswith(("--rounds", "--batches"))]
    if trace.simulated_devices:
        words.append(f"--devices {trace.simulated_devices}")
    return " ".join(words)


def _text_of(source: SourceFile, path: Path) -> str:
    """The whole file, if it still is what was run."""
    with suppress(OSError):
        text = read_source(path)
        lines = dict(enumerate(text.split("\n"), 1))
        if all(lines.get(number, "").strip() == line.strip() for number, line in source.lines.items()):
            return text
    excerpts = []
    for number, line in sorted(source.lines.items()):
        if number > 1 and number - 1 not in source.lines:
            excerpts.append("...\n")
        excerpts.append(f"{line}\n")
    return "".join(excerpts)


def _imported(code: str, folder: Path) -> dict[Path, str]:
    """The files beside the program that it imports, though no step may lie in them."""
    names = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    paths = [folder.joinpath(*name.split(".")).with_suffix(".py") for name in names]
    return {path: read_source(path) for path in paths if path.is_file()}


def _cells_of(notebook: Path) -> str:
    cells = json.loads(read_source(notebook))["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def _as_comment(name: str, text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in [f"----- {name} -----", *text.rstrip().split("\n")])
