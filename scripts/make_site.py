"""`make site`: the lessons and the manual as a static site that needs no server and no network."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from scripts.course.blocks import LessonError, blocks_of, unfenced
from scripts.course.desk import ROOT, Desk
from scripts.course.generation import output_name
from tracer.classroom.lessons import LANGUAGES, Lesson, lessons

SITE = ROOT / "site"
_CAPTIONS = {"en": "Lessons", "zh": "课程（简体中文）"}
_STEPPER_LABELS = {"en": "Step through this lesson's program", "zh": "单步查看本课的程序"}
_CODE_OR_LINK = re.compile(
    r"^```.*?^```$|`[^`\n]*`|\[([^][]*)\]\(([^):#]+)(#[^)]*)?\)", re.MULTILINE | re.DOTALL
)


def stage(folder: Path) -> None:
    """Lay out Sphinx's sources as in the repository, so that the links between them hold."""
    manual = _manual()
    for file in (ROOT / "README.md", ROOT / "tutorials" / "README.md", *manual):
        _write(folder / _staged_name(file), _relinked(file, folder))
    for language in LANGUAGES:
        for lesson in lessons(language):
            title, _, body = _relinked(lesson.path, folder).partition("\n")
            link = f'<a class="stepper" href="../../{_stepper(lesson)}">{_STEPPER_LABELS[language]}</a>'
            _write(folder / _staged_name(lesson.path), f"{title}\n\n{link}\n{body}")
    for lesson in lessons():
        _write(folder / "_extra" / _stepper(lesson), _stepper_page(lesson))

    contents = [_toctree("", [ROOT / "tutorials" / "README.md"])]
    contents += [_toctree(_CAPTIONS[each], [lesson.path for lesson in lessons(each)]) for each in LANGUAGES]
    with (folder / "index.md").open("a", encoding="utf-8") as index:
        index.writelines([*contents, _toctree("Manual", manual)])


def _manual() -> list[Path]:
    """The pages of docs/, in the order in which the README last mentions them."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    places = {file: readme.rfind(f"docs/{file.name}") for file in sorted(ROOT.glob("docs/*.md"))}
    return sorted(places, key=lambda file: (places[file] < 0, places[file]))


def _staged_name(file: Path) -> str:
    return "index.md" if file == ROOT / "README.md" else file.relative_to(ROOT).as_posix()


def _relinked(file: Path, folder: Path) -> str:
    """The file's text. The images and source files that it links to are copied along."""

    def relink(match: re.Match[str]) -> str:
        label, address, fragment = match.groups(default="")
        target = Path(os.path.normpath(file.parent / address))
        if not address or not target.exists():
            return match[0]
        if target.is_dir():
            return label
        if target == ROOT / "README.md":
            return f"[{label}](/index.md{fragment})"
        if target.suffix != ".md":
            (folder / _staged_name(target)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(target, folder / _staged_name(target))
        return match[0]

    return _CODE_OR_LINK.sub(relink, file.read_text(encoding="utf-8"))


def _stepper(lesson: Lesson) -> str:
    return f"steppers/{lesson.path.stem}.html"


def _stepper_page(lesson: Lesson) -> str:
    """Always on minitorch: a page holds its backend's source, and PyTorch's is not ours to publish."""
    blocks = blocks_of(lesson.text)
    [page] = [block for block in blocks if block.kind == "page"]
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder))
        for block in blocks:
            if block.kind == "save":
                desk.save(block.subject, unfenced(block.body))
        desk.run(f"{page.subject} --backend minitorch")
        return (desk.folder / output_name(page)).read_text(encoding="utf-8")


def _toctree(caption: str, files: Iterable[Path]) -> str:
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *map(_staged_name, files), "```", ""])


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        sources, built = Path(scratch, "sources"), Path(scratch, "site")
        try:
            stage(sources)
        except LessonError as error:
            print(error, file=sys.stderr)
            return 1
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "--keep-going"]
        sphinx += ["-c", str(ROOT / "scripts" / "sphinx"), "-d", str(Path(scratch, "cache"))]
        status = subprocess.run([*sphinx, sources, built]).returncode
        if not (built / "index.html").exists():
            return status or 1
        shutil.copytree(sources / "_extra", built, dirs_exist_ok=True)
        for page in built.glob("tutorials/zh/*.html"):  # or a browser may choose Japanese forms of the glyphs
            _write(page, page.read_text(encoding="utf-8").replace(' lang="en"', ' lang="zh-CN"', 1))
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.move(built, SITE)
    print(f"Open {SITE / 'index.html'}" + (", and mend the warnings above." if status else ""))
    return status


if __name__ == "__main__":
    sys.exit(main())
