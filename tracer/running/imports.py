"""What a program's own files import, and so which backends can run it."""

import ast
import importlib
import sys
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType

from tracer.capture.syntax import BLOCKS
from tracer.running.programs import is_notebook

_MAX_FILES_SEARCHED = 50
_COVERED_BY = {"torch": "minitorch", "torchvision": "minitorch.vision"}


def imports_minitorch(path: Path) -> bool:
    """Whether the file, or a file beside it that it imports, says `import minitorch`."""
    return any(
        name.partition(".")[0] == "minitorch" for file in _own_files(path) for name in _imports(file).values()
    )


def minitorch_can_import(path: Path) -> bool:
    """After a run on PyTorch: whether minitorch has all that the files name, and they need no library."""
    files = _own_files(path)
    used = {name for file in files for name in (*_imports(file).values(), *_dotted_names(file))}
    packages = {name.partition(".")[0] for name in used} - {*_COVERED_BY, *sys.stdlib_module_names}
    own = {str(file.resolve()) for file in files}
    for name, module in list(sys.modules.items()):
        is_used = name.partition(".")[0] in packages and isinstance(module, ModuleType)
        if is_used and vars(module).get("__file__") not in own and _holds_pytorch(module):
            return False
    return all(_is_in_minitorch(*name.split(".")) for name in used if name.partition(".")[0] in _COVERED_BY)


def _holds_pytorch(module: ModuleType) -> bool:
    modules = (value for value in vars(module).values() if isinstance(value, ModuleType))
    return any(str(vars(each).get("__name__")).partition(".")[0] == "torch" for each in modules)


def _is_in_minitorch(package: str, *path: str) -> bool:
    found: object = importlib.import_module(_COVERED_BY[package])
    for name in path:
        if not isinstance(found, ModuleType):
            break
        try:
            found = getattr(found, name, None) or importlib.import_module(f"{found.__name__}.{name}")
        except ImportError:
            return hasattr(found, name)
        if isinstance(found, ModuleType) and callable(found):  # a stand-in, which can only be imported
            return False
    return True


@cache
def _own_files(path: Path) -> list[Path]:
    files = [path]
    for file in files:
        for name in _imports(file).values():
            parts = name.split(".")
            for folder in {path.parent, file.parent}:
                for sibling in (folder.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)):
                    for candidate in (sibling.with_name(sibling.name + ".py"), sibling / "__init__.py"):
                        if (
                            candidate not in files
                            and len(files) < _MAX_FILES_SEARCHED
                            and candidate.is_file()
                        ):
                            files.append(candidate)
    return files


@cache
def _trees(path: Path) -> list[ast.AST]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the real compilation gives them, once
            return [ast.parse(source) for source in _sources(path)]
    except (OSError, SyntaxError, ValueError):
        return []


def _sources(path: Path) -> list[str] | list[bytes]:
    if not is_notebook(path):
        return [path.read_bytes()]
    from tracer.running.notebooks import code_cells

    return [cell.source for cell in code_cells(path)]


@cache
def _imports(path: Path) -> dict[str, str]:
    """Each imported name in full, by what the file calls it."""
    names, statements = {}, list(_trees(path))
    for node in statements:
        statements += [inner for block in BLOCKS for inner in getattr(node, block, ())]
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = node.module if isinstance(node, ast.ImportFrom) else None
            for alias in node.names:
                full = ".".join(filter(None, (home, alias.name.strip("*"))))
                local = alias.asname or alias.name
                names[local if local not in names else f"{local} {full}"] = full
    return {local: full for local, full in names.items() if full}


def _dotted_names(path: Path) -> list[str]:
    """`torch.nn.functional.relu` for `F.relu`."""
    imports = {"torch": "torch"} | _imports(path)
    nodes = (node for tree in _trees(path) for node in ast.walk(tree))
    spelled = (ast.unparse(node).partition(".") for node in nodes if isinstance(node, ast.Attribute))
    return [
        f"{imports[head]}.{rest}"
        for head, _, rest in spelled
        if head in imports and rest.replace(".", "_").isidentifier()
    ]
