"""For a user's class that lacks `__init__` or `forward`: the function that was probably meant to be it."""

from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Literal

from tracer.capture.inspection import class_dict
from tracer.errors import near_misses

Where = Literal["class", "nested", "outside"]


def misspelled_methods(cls: type, module_globals: dict[str, object]) -> Iterator[tuple[str, Where, CodeType]]:
    own = class_dict(cls)
    methods = [each.__code__ for each in own.values() if type(each) is FunctionType]
    nested = [const for code in methods for const in code.co_consts if type(const) is CodeType]
    for wanted in (name for name in ("__init__", "forward") if name not in own):
        outside = [each.__code__ for each in [module_globals.get(wanted)] if type(each) is FunctionType]
        places: dict[Where, list[CodeType]] = {"class": methods, "nested": nested, "outside": outside}
        for where, codes in places.items():
            names = {code.co_name.strip("_").lower(): code for code in codes if code.co_argcount}
            for name in near_misses(wanted.strip("_"), names, cutoff=0.75):
                yield wanted, where, names[name]
