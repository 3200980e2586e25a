"""What looks like a credential: by its own form, or by the name that the source gives it."""

import ast
import itertools
import re
from collections.abc import Iterator

MASK = "***"

_NAME = (
    r"pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|pw|pass|auth|dsn)(?![a-z])|secret|credential|authorization|cookie"
    r"|(?:api|access|private|license|app|auth|wandb|kaggle|openai)[_-]?key|token(?![a-z])"
)
_CREDENTIAL_NAME = re.compile(_NAME, re.IGNORECASE)
# In a model, a token is usually a piece of text: `pad_token`, `token_type`. And a pass is a forward pass.
_HARMLESS_NAME = re.compile(
    r"(?:pad|[bes]os|unk|cls|sep|mask|start|end|stop|special|blank|next|new|last|first|class|per)\w?_?token"
    r"|token[_-](?!key|secret|val|str)|ward[_-]?pass|pass[_-]",
    re.IGNORECASE,
)
_LOGINS = ("login", "authenticate", "set_auth_token", "HTTPBasicAuth")
_LOOKUPS = (
    "getenv",
    "get",
    "pop",
    "setdefault",
    "add_argument",
    "option",
    "open",
    "Path",
    "getpass",
    "input",
)
_SPECIAL_TOKEN = re.compile(r"<.*>|\[.*\]")  # "<eos>", "[CLS]"

_FORMS = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        hf_[A-Za-z0-9]{20,} | (?:sk|pk|rk)[-_](?=[\w-]*[A-Z0-9])[\w-]{16,}
        | gh[pousr]_\w{20,} | github_pat_\w{20,}
        | (?:glpat|xox[a-z]|pypi)-[\w-]{16,} | (?:gsk|r8|npm|wandb_v1|KGAT)_\w{20,}
        | A[KS]IA[A-Z0-9]{12,} | AIza[\w-]{20,} | eyJ[\w-]{8,}\.[\w.-]{8,}
        | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    )
    | (?<=Bearer\ )[\w.~+/=-]{8,}
    | (?<=://)[^\s/:@'"]+(?::[^\s/'"]+)?(?=@)""",
    re.VERBOSE,
)
# In a comment, a query string or a command: `password: abc`, `?token=abc`, `--api-key abc`.
_NAMED_IN_TEXT = re.compile(
    r"""(?<![\w-])(?=(--[\w-]++\ +|[\w-]++["']?\ *(?:[:=]|\bis\b)\ *["']?)([^\s"'&;,{}]{3,}))"""
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_=-]{20,}")


def is_credential_name(name: str) -> bool:
    return _CREDENTIAL_NAME.search(name) is not None and _HARMLESS_NAME.search(name) is None


def mask_forms(text: str) -> str:
    """Mask the keys of well-known services, the password in a URL, and long random words."""
    return _LONG_WORD.sub(lambda word: MASK if _is_random(word[0]) else word[0], _FORMS.sub(MASK, text))


def named_in_text(text: str) -> Iterator[str]:
    """The values that prose, or the inside of a string, gives to a credential's name."""
    if _CREDENTIAL_NAME.search(text):
        yield from (
            value for name, value in _NAMED_IN_TEXT.findall(text) if is_credential_name(name.strip("-"))
        )


def named_in_code(tree: ast.AST) -> Iterator[ast.Constant]:
    """The literals that code gives to a credential's name, as in `login(token="abc")`."""
    for node in ast.walk(tree):
        for name, value in _bindings(node):
            if is_credential_name(name):
                yield from _literals(value, may_be_number="pass" in name.lower())
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "PRIVATE KEY-" in node.value:
            yield node


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) | ast.Dict(targets, values):
            yield from zip(map(_name, targets), values, strict=False)
        case ast.Assign(targets, value):
            yield from zip(map(_name, targets), itertools.repeat(value))
        case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value) | ast.Compare(target, _, [value]):
            yield _name(target), value
        case ast.keyword(str(name), value):
            yield name, value
        case ast.arguments():
            positional = [*node.posonlyargs, *node.args][::-1]
            yield from zip((each.arg for each in positional), node.defaults[::-1], strict=False)
            yield from zip((each.arg for each in node.kwonlyargs), node.kw_defaults, strict=True)
        case ast.Call(callee, given, keywords):
            if _name(callee) in _LOGINS:
                yield from (("secret", each) for each in [*given, *(each.value for each in keywords)])
            elif given and isinstance(given[0], ast.Constant):  # `os.getenv("API_KEY", "abc")`
                defaults = [each.value for each in keywords if each.arg in ("default", "value")]
                values = [each for each in given[1:] if not _name(each).startswith("-")] + defaults
                names = [name for each in given[:2] if re.fullmatch(r"[\w-]+", name := _name(each))]
                yield from itertools.product(names[:1] + [n for n in names if n.startswith("-")], values)


def _name(node: ast.expr | None) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Constant(str(name)):
            return name
        case ast.Subscript(_, key):
            return _name(key)
    return ""


def _literals(node: ast.AST | None, may_be_number: bool) -> Iterator[ast.Constant]:
    """Those that become part of an expression's value. A key that is looked up does not."""
    match node:
        case ast.Constant(str(text)):
            if not _SPECIAL_TOKEN.fullmatch(text) and re.search(r"\w", text):
                yield node
        case ast.Constant(value):
            if type(value) is bytes or (may_be_number and type(value) is int and value > 999):
                yield node
        case ast.Subscript() | None:
            pass
        case _:
            parts = list(ast.iter_child_nodes(node))
            if isinstance(node, ast.Call) and _name(node.func) in _LOOKUPS:
                parts = list(node.args[1:])
            elif isinstance(node, ast.Dict):
                parts = list(node.values)
            for part in parts:
                yield from _literals(part, may_be_number)


def _is_random(word: str) -> bool:
    """`9f86d081884c7d659a2f` is, and `vit_base_patch16_224` and `ConvTranspose2dBackward0` are not."""
    for part in re.findall(r"[A-Za-z0-9+]{16,}", word):
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", part)
        if len(pieces) * 2.5 > len(part) or (len(part) >= 32 and re.fullmatch(r"[0-9a-f]+", part)):
            return True
    return False
