"""An exception's message without the strings that the program put into it."""

import builtins
import re
from collections.abc import Iterator

from tracer.trace import Trace
from tracer.trace.redaction.credentials import mask_forms, named_in_text
from tracer.trace.redaction.masking import Masker, any_word
from tracer.trace.redaction.sources import WORD, Sources, words_in
from tracer.trace.tables import Failure
from tracer.trace.values import PlainValue, unknown_text

Span = tuple[int, int]

_QUOTED = re.compile(r"""(?<!\w)b?(['"])((?:\\.|(?!\1).)*+)(?:\1|$)( object\b)?""")
_PATH = re.compile(r"""(?<![\w\])>/])(?:~|\.\.|[A-Za-z]:)?[/\\]+[\w.~-][^\s'",:;()]*|\b\w+://[^\s'"]+""")
_TOKEN = re.compile(rf"{WORD}(?:[-.@/:+]{WORD})*")
_NUMBER = re.compile(r"\d{1,8}(?:x\d+)*|\d+\.\d+(?:e[-+]?\d+)?|\de[-+]?\d+|\d{1,6}[-/:]\d{1,6}")
_COMMON_WORD = re.compile(r"[a-z]{1,4}")
_WORKER_FRAME = re.compile(r'File "([^"]*)", line')
_WORKER_WORDS = "Caught in DataLoader worker process Original Traceback most recent call last File line"
_BACKEND_PATH = re.compile(r"[/\\](?:mini)?torch[/\\]")
# Words that the `repr` of a shape, a dtype, a device or a class may have.
_USUAL = {
    *vars(builtins), "NoneType", "Size", "Tensor", "tensor", "torch", "minitorch", "numpy", "ndarray",
    "array", "dtype", "class", "nan", "inf", "cpu", "cuda", "mps", "function", "module", "generator",
    "method", "__main__",
    *(f"{kind}{bits}" for kind in ("int", "uint", "float", "bfloat") for bits in (8, 16, 32, 64)),
}  # fmt: skip


class MessageRedaction:
    """`hidden` are the run-time strings that the trace recorded, and `names` its names and keys."""

    def __init__(
        self,
        trace: Trace,
        failure: Failure,
        sources: Sources,
        masker: Masker,
        hidden: set[str],
        names: set[str],
    ) -> None:
        self._trace, self._failure, self._sources, self._masker = trace, failure, sources, masker
        self._text, self._hidden, self._names = failure.message, hidden, names
        self._own_words = sources.own_words | words_in(names) | _USUAL
        self._all_words = self._own_words | sources.all_words

    def message(self) -> str:
        """Each run of private parts becomes its length."""
        template = self._template_words()
        others = self._quotations() if template is None else self._unknown_words(self._own_words | template)
        characters = list(self._text.replace("\0", " "))
        for start, end in (*self._private_strings(), *self._paths(), *others):
            characters[start:end] = "\0" * (end - start)
        return mask_forms(re.sub(r"\0(?:[ \0]*\0)?", _length_of, "".join(characters)))

    def _private_strings(self) -> Iterator[Span]:
        """Those that the program was seen to hold or was given. A message may repeat only a word of one."""
        literals = self._sources.literals
        held = {each for each in (*self._hidden, *self._trace.unsaved.held) if each not in literals}
        held = {each for each in held if not self._own_words >= words_in([each])}
        parts = {each for each in held | words_in(held) if not _COMMON_WORD.fullmatch(each)}
        unknown = {each for each in parts - self._all_words - self._names if not _NUMBER.fullmatch(each)}
        given = {each for each in self._masker.given - self._all_words if self._masker.is_given(each)}
        private = unknown | given | self._masker.credentials | set(named_in_text(self._text))
        present = [each for each in private if each in self._text and re.search(r"\w", each)]
        return (match.span() for match in any_word(present).finditer(self._text))

    def _paths(self) -> Iterator[Span]:
        for path in _PATH.finditer(self._text):
            if path[0] not in self._sources.literals or self._masker.code(path[0]) != path[0]:
                yield path.span()

    def _quotations(self) -> Iterator[Span]:
        """Python quotes the data, as in `KeyError: 'Ann'`. PyTorch quotes kernels' names."""
        is_pythons = self._failure.type not in ("RuntimeError", "NotImplementedError")
        for match in _QUOTED.finditer(self._text) if is_pythons else ():
            quoted, is_class = match[2], bool(match[3])
            is_name = re.fullmatch(r"[\w.()]+|\W*", quoted) and self._all_words >= words_in([quoted])
            if not (is_name or is_class or quoted in self._sources.literals):
                yield match.span(2)

    def _unknown_words(self, known: set[str]) -> Iterator[Span]:
        """A token such as `ann@example.org` or `123-45-6789` counts as a whole."""
        for token in _TOKEN.finditer(self._text):
            words = [word for word in re.findall(WORD, token[0]) if not _NUMBER.fullmatch(word)]
            if not (_NUMBER.fullmatch(token[0]) or (words and known.issuperset(words))):
                yield token.span()

    def _template_words(self) -> set[str] | None:
        """The words of the code that wrote the message, if any other word must have come from the data.

        None for a message of the backend or of Python itself, whose words are not at hand.
        """
        trace, failure = self._trace, self._failure
        if frames := _WORKER_FRAME.findall(self._text):  # a DataLoader repeats its worker's traceback
            return None if _BACKEND_PATH.search(frames[-1]) else set(_WORKER_WORDS.split())
        if trace.unsaved.raised_in is not None:
            return words_in(trace.unsaved.raised_in)
        # A loaded trace has only the user's last line to go by.
        file = None if trace.unsaved.sources else trace.files.get(failure.file or "")
        is_raised = file and re.search(r"\b(?:raise|assert)\b", file.lines.get(failure.line or 0, ""))
        is_backends = failure.operation or any(event.error for event in trace.events[-1:])
        return None if not is_raised and (is_backends or failure.type in vars(builtins)) else set()


def _length_of(hidden: re.Match[str]) -> str:
    return unknown_text(PlainValue("str", None, len(hidden[0])))
