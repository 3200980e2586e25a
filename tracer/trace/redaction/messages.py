"""An exception's message without the strings that the program put into it."""

import builtins
import re
from collections.abc import Callable

from tracer.trace import Trace
from tracer.trace.redaction.credentials import mask_forms, named_in_text
from tracer.trace.redaction.masking import Masker
from tracer.trace.redaction.sources import Sources, words_in
from tracer.trace.tables import Failure
from tracer.trace.values import PlainValue, unknown_text

_HIDDEN = "\0"  # stands for one character that is left out
_QUOTED = re.compile(r"""(?<!\w)b?(['"])((?:\\.|(?!\1).)*+)(?:\1|$)""")
_PATH = re.compile(r"""(?<![\w\])>/])(?:~|\.\.|[A-Za-z]:)?[/\\]+[\w.~-][^\s'",:;()]*|\w+://[^\s'"]+""")
_TOKEN = re.compile(r"\w+(?:[-.@/:+]\w+)*")
_NUMBER = re.compile(r"\d{1,6}(?:x\d+)*|\d{1,6}\.\d+(?:e[-+]?\d+)?|\de[-+]?\d+|\d{1,6}[-/:]\d{1,6}")
_COMMON_WORD = re.compile(r"[a-z]{1,4}")
_WORKER_FRAME = re.compile(r'File "([^"]*)", line')
_BACKEND_PATH = re.compile(r"[/\\](?:mini)?torch[/\\]")
# Words that the `repr` of a shape, a dtype, a device or a class may have.
_USUAL = {
    *vars(builtins), "NoneType", "Size", "Tensor", "tensor", "torch", "minitorch", "numpy", "ndarray",
    "array", "dtype", "class", "nan", "inf", "cpu", "cuda", "mps", "function", "module", "generator",
    "method", "__main__",
    *(f"{kind}{bits}" for kind in ("int", "uint", "float", "bfloat") for bits in (8, 16, 32, 64)),
}  # fmt: skip


def redact_message(
    trace: Trace, failure: Failure, sources: Sources, masker: Masker, hidden: set[str], names: set[str]
) -> str:
    """`hidden` are the run-time strings that the trace recorded, and `names` its names and keys."""
    own_words = sources.words(of_libraries_too=False) | words_in(names) | _USUAL
    all_words = own_words | sources.words(of_libraries_too=True)
    text = failure.message.replace(_HIDDEN, " ")

    private = {each for each in (*hidden, *trace.unsaved.held) if repr(each) not in sources.literals}
    private |= {*words_in(private), *named_in_text(text)}  # a message may repeat only a part of a string
    private = {each for each in private if not _COMMON_WORD.fullmatch(each)}
    private |= {each for each in masker.given if repr(each) not in sources.literals}
    private = {
        each for each in private - all_words - names if re.search(r"\w", each) and not _NUMBER.fullmatch(each)
    }
    for each in sorted(
        (each for each in private | masker.credentials if each in text), key=len, reverse=True
    ):
        text = re.sub(rf"(?<![^\W_]){re.escape(each)}(?![^\W_])", _hide, text)
    spans = [match.span() for match in _PATH.finditer(failure.message)]
    for start, end in spans:
        if repr(path := failure.message[start:end]) not in sources.literals or masker.code(path) != path:
            text = text[:start] + _HIDDEN * (end - start) + text[end:]

    def is_known(quoted: str) -> bool:
        is_name = re.fullmatch(r"[\w.()]+", quoted) and all_words.issuperset(re.findall(r"\w+", quoted))
        return bool(is_name) or repr(quoted) in sources.literals or not re.search(r"\w", quoted)

    if (template := _template_words(trace, failure)) is not None:
        text = _TOKEN.sub(_hide_unless(lambda token: _is_made_of(token, own_words | template)), text)
    elif failure.type not in ("RuntimeError", "NotImplementedError"):  # these quote the names of kernels
        text = _QUOTED.sub(
            lambda q: q[0] if is_known(q[2]) else q[0].replace(q[2], _HIDDEN * len(q[2])), text
        )
    text = re.sub(rf"{_HIDDEN}(?:[ {_HIDDEN}]*{_HIDDEN})?", lambda run: _label(len(run[0])), text)
    return mask_forms(text)


def _template_words(trace: Trace, failure: Failure) -> set[str] | None:
    """The words of the code that wrote the message, if any other word must have come from the data.

    None for a message of the backend or of Python itself, whose words are not at hand.
    """
    if frames := _WORKER_FRAME.findall(failure.message):  # a DataLoader repeats its worker's traceback
        lead = "Caught in DataLoader worker process Original Traceback most recent call last File line"
        return None if _BACKEND_PATH.search(frames[-1]) else set(lead.split())
    if trace.unsaved.raised_in is not None:
        return words_in(trace.unsaved.raised_in)
    is_backends = failure.operation or any(event.error for event in trace.events[-1:])
    if trace.unsaved.sources:
        return None if is_backends or failure.type in vars(builtins) else set()
    file = trace.files.get(failure.file or "")  # a loaded trace has only the user's last line to go by
    is_raised = re.search(r"\b(?:raise|assert)\b", file.lines.get(failure.line or 0, "") if file else "")
    return None if not is_raised and (is_backends or failure.type in vars(builtins)) else set()


def _is_made_of(token: str, words: set[str]) -> bool:
    parts = re.findall(r"\w+", token)
    has_a_word = not all(map(str.isdigit, parts))
    is_known = all(part in words or _NUMBER.fullmatch(part) for part in parts)
    return _NUMBER.fullmatch(token) is not None or (has_a_word and is_known)


def _hide(match: re.Match[str]) -> str:
    return _HIDDEN * len(match[0])


def _hide_unless(is_known: Callable[[str], bool]) -> Callable[[re.Match[str]], str]:
    return lambda match: match[0] if is_known(match[0]) else _hide(match)


def _label(length: int) -> str:
    return unknown_text(PlainValue("str", None, length))
