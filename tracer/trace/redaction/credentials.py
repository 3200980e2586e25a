"""What looks like a credential: by its own form, or by the name that it is given."""

import ast
import itertools
import re
from collections.abc import Iterator

MASK = "***"

# Words of a name. In a model, `token` and `key` usually mean something else, so they need a service too.
_SECRETS = {
    "password", "passwd", "passphrase", "passcode", "pw", "pwd", "secret", "secrets", "credential",
    "credentials", "apikey", "authorization", "auth", "cookie", "dsn", "webhook",
}  # fmt: skip
_SERVICES = {
    "api", "access", "private", "license", "app", "bearer", "refresh", "bot", "db", "user", "smtp", "hf",
    "hub", "huggingface", "wandb", "kaggle", "openai", "github", "aws",
}  # fmt: skip
_ORDINARY = re.compile(r".{0,5}|<.*>|\[.*\]|[A-Za-z][a-z]{0,13}\d{0,3}(?:[._ /-][a-z]{0,13}\d{0,3}){0,2}")
_ANY_NAME = re.compile("|".join([*_SECRETS, "token", "key", "pass"]), re.IGNORECASE)
_LOGINS = ("login", "authenticate", "set_auth_token", "HTTPBasicAuth")
_LOOKUPS = ("getenv", "get", "pop", "setdefault")  # their second argument is a value
_WRAPPERS = ("str", "bytes", "SecretStr", "b64decode")  # their first is

_FORMS = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        hf_[A-Za-z0-9]{20,} | (?:sk-|[spr]k_(?:live|test)_)(?=[\w-]{0,40}[A-Z0-9])[\w-]{16,}
        | gh[pousr]_\w{20,} | github_pat_\w{20,}
        | (?:glpat|xox[a-z]|pypi)-[\w-]{16,} | (?:gsk|r8|npm|wandb_v1|KGAT)_\w{20,}
        | A[KS]IA[A-Z0-9]{12,} | AIza[\w-]{20,} | eyJ[\w-]{8,}+\.[\w.-]{8,}
        | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    )
    | (?<=Bearer\ )[\w.~+/=-]{8,}
    | (?:(?<=slack\.com/services/)|(?<=/api/webhooks/))[\w/-]+
    | (?<=wandb\ login\ )\w+
    | (?<=://)[^\s/:@'"]++(?::[^\s'"]{1,200})?(?=@)""",
    re.VERBOSE,
)
# In a comment, a query string or a command: `password: abc`, `?token=abc`, `--api-key abc`.
_NAMED_IN_TEXT = re.compile(
    r"""(?<![\w-])(?=([\w-]++)(?:["']?\]?\ *(?::\ *\w+\ *=|[:=])\ *|(\ is\ |\ ))
    (?:[rbf]?(["'])(.{1,200}?)\3 | ([^\s"'&;,{}]{3,200}+)))""",
    re.VERBOSE,
)
_CODE = re.compile(r"[(\[].*|[\w.]+[(\[].*|\w+\.[\w.]+|None|True|False|str")
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_=-]{20,}")


def is_credential(name: str, value: str) -> bool:
    """`password = "rosebud"` is one, and so is `token = "x7Qp2m"`. `pad_token = "[PAD]"` is not."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    if not re.search(r"\w", value) or name in ("PWD", "OLDPWD"):
        return False
    if value.isdigit():
        return len(value) >= 4 and not words.isdisjoint({"password", "passwd", "passcode", "pin", "secret"})
    if words & _SECRETS or (words & _SERVICES and words & {"token", "key", "pass"}):
        return True
    may_be_one = "token" in words or (name.isupper() and bool(words & {"key", "pass"}))
    return may_be_one and not _ORDINARY.fullmatch(value)


def mask_forms(text: str) -> str:
    """Mask the keys of well-known services, the password in a URL, and long random words."""
    return _LONG_WORD.sub(lambda word: MASK if _is_random(word[0]) else word[0], _FORMS.sub(MASK, text))


def named_in_text(text: str) -> Iterator[str]:
    """The credentials that a comment names, or the inside of a string, or code that cannot be parsed."""
    for name, space, _, quoted, bare in _NAMED_IN_TEXT.findall(text) if _ANY_NAME.search(text) else ():
        is_prose = space and not name.startswith("--") and (space == " " or _ORDINARY.fullmatch(bare or "."))
        if not is_prose and not _CODE.fullmatch(bare) and is_credential(name, quoted or bare):
            yield quoted or bare


def named_in_code(tree: ast.AST) -> Iterator[ast.Constant]:
    """The literals that code gives to a credential's name, as in `login(token="abc")`."""
    for node in ast.walk(tree):
        for name, value in _bindings(node):
            if _ANY_NAME.search(name) or "pin" in name.lower():
                yield from (each for each in _literals(value) if is_credential(name, text_of(each)))
        if isinstance(node, ast.Constant) and "PRIVATE KEY-" in text_of(node):
            yield node


def text_of(literal: ast.Constant) -> str:
    value = literal.value
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return str(value) if type(value) is str or (type(value) is int and value < 10**30) else ""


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
        case ast.Call(callee, given, keywords) if _name(callee) in _LOGINS:
            yield from (("secret", each) for each in [*given, *(each.value for each in keywords)])
        case ast.Call(callee, [ast.Constant(str(name)), value]) if _name(callee) in (*_LOOKUPS, "putenv"):
            yield name, value
        case ast.Call(_, given, keywords):  # `add_argument("-k", "--api-key", default="abc")`
            defaults = [each.value for each in keywords if each.arg == "default"]
            yield from itertools.product(map(_name, given[:2]), defaults)


def _name(node: ast.expr | None) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Constant(str(name)):
            return name
        case ast.Subscript(_, key):
            return _name(key)
    return ""


def _literals(node: ast.expr | None) -> Iterator[ast.Constant]:
    """Those that become part of a value, unlike a key that is looked up or a layer's setting."""
    parts: list[ast.expr] = []
    match node:
        case ast.Constant():
            yield node
        case ast.BoolOp(_, own) | ast.Tuple(own) | ast.List(own) | ast.JoinedStr(own) | ast.Dict(_, own):
            parts = own
        case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
            parts = [first, second]
        case ast.Call(callee, given) if _name(callee) in _LOOKUPS:
            parts = given[1:]
        case ast.Call(callee, given) if _name(callee) in _WRAPPERS:
            parts = given[:1]
        case ast.Call(ast.Attribute(owner, "encode" | "strip")):
            parts = [owner]
    for part in parts:
        yield from _literals(part)


def _is_random(word: str) -> bool:
    """`9f86d081884c7d659a2f` is, and `vit_base_patch16_224` and `ConvTranspose2dBackward0` are not."""
    for part in re.findall(r"[A-Za-z0-9+]{16,}", word[:200]):
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", part)
        has_many_kinds = len(set(part)) > 9  # unlike a molecule's formula
        if has_many_kinds and (
            len(pieces) * 2.5 > len(part) or re.fullmatch(r"(?=.*[a-f])[0-9a-f]{32,}", part)
        ):
            return True
    return False
