"""Write the lessons as notebooks, in a folder for each language."""

import argparse
from pathlib import Path

from scripts.course.notebooks import notebook_of
from tracer.classroom.lessons import LANGUAGES, lessons
from tracer.output import write_whole


def write_notebooks(folder: Path) -> None:
    for language in LANGUAGES:
        (folder / language).mkdir(parents=True, exist_ok=True)
        for lesson in lessons(language):
            write_whole(folder / language / f"{lesson.path.stem}.ipynb", notebook_of(lesson))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.make_notebooks", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="notebooks of the same names are replaced")
    folder = parser.parse_args().folder
    try:
        write_notebooks(folder)
    except OSError as error:
        parser.error(f"cannot write to {folder}: {error.strerror}")
    print(f"The notebooks are in {folder}")


if __name__ == "__main__":
    main()
