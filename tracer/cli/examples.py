"""`tracer examples`"""

from collections.abc import Sequence

from tracer import examples
from tracer.ui.options import Parser


def main(arguments: Sequence[str]) -> int:
    Parser("examples", "List the built-in examples.").parse(arguments)
    for name in examples.NAMES:
        print(f"{name:<14} {examples.summary_of(name)}")
    print(f"\nRun one with: python -m tracer {examples.NAMES[0]}")
    print(f"Their source is in {examples.path_of(examples.NAMES[0]).parent}")
    return 0
