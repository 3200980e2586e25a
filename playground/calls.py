"""The one door from JavaScript: a function's name and its arguments in, its answer out, all as JSON."""

import importlib
import json
from collections.abc import Callable

from tracer.ui.failures import explain

Answer = dict[str, object]

reply: Callable[[str], None] = print  # the worker puts its own here


def call(name: str, arguments: str) -> None:
    module, _, function = name.partition(".")
    try:
        answer = getattr(importlib.import_module(f"playground.{module}"), function)(**json.loads(arguments))
    except Exception as failure:
        answer = {"problem": explain(failure)}
    send(answer)


def send(answer: Answer | None) -> None:
    reply(json.dumps(answer or {}))
