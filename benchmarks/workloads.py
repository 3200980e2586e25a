"""One measurement in one process: `python workloads.py NAME ARGUMENT...` prints its seconds."""

import importlib
import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LONG_TRACE = 200_000  # events


def median_seconds(work: Callable[[], object], repeats: int, warm_up: int = 0) -> float:
    times = []
    for _ in range(warm_up + repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:])


def build_pairs(torch: Any, pairs: int) -> Any:
    nn = torch.nn
    return nn.Sequential(*[layer for _ in range(pairs) for layer in (nn.Linear(8, 8), nn.ReLU())])


def recorded_pairs(torch: Any, pairs: int, values: Any = "summary") -> Any:
    import tracer

    with tracer.record(max_events=None, values=values) as recording:
        build_pairs(torch, pairs)(torch.ones(1, 8))
    return recording.trace


def pairs(library: str, observer: str) -> float:
    """Build and call 1,000 Linear + ReLU pairs, watched by `observer`, or recorded with those values."""
    torch = importlib.import_module(library)

    def untraced() -> None:
        build_pairs(torch, 1000)(torch.ones(1, 8))

    class PassThrough(importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False

        def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return operator(*args, **kwargs or {})

    def bare_listeners() -> None:
        sys.setprofile(lambda frame, event, argument: None)
        with PassThrough():
            untraced()
        sys.setprofile(None)

    def torchview() -> None:
        importlib.import_module("torchview").draw_graph(build_pairs(torch, 1000), torch.ones(1, 8))

    def recorded() -> object:
        return recorded_pairs(torch, 1000, observer).events

    work = {each.__name__: each for each in (untraced, bare_listeners, torchview)}.get(observer, recorded)
    return median_seconds(work, repeats=3, warm_up=1)


def whole_job(count: str) -> float:
    """Record, save and show. Imports are not timed."""
    torch = importlib.import_module("torch")
    recorded_pairs(torch, 1).show(file=io.StringIO())
    start = time.perf_counter()
    if int(count):
        trace = recorded_pairs(torch, int(count))
        assert trace.complete
        with tempfile.TemporaryDirectory() as folder:
            trace.save(Path(folder) / "trace.json")
        trace.show(file=io.StringIO())
    return time.perf_counter() - start


def save_long_trace(file: str) -> float:
    """A small model's training, as many rounds as fit."""
    import tracer

    torch = importlib.import_module("minitorch")

    def trained(rounds: int) -> Any:
        with tracer.record("minitorch", max_events=None) as recording:
            net = build_pairs(torch, 2)
            optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
            for _ in range(rounds):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(net(torch.randn(4, 8)), torch.randn(4, 8)).backward()
                optimizer.step()
        return recording.trace

    trace = trained(LONG_TRACE // (len(trained(3).events) - len(trained(2).events)))
    assert abs(len(trace.events) - LONG_TRACE) < 1000, len(trace.events)
    trace.save(file)
    return 0.0


def read_trace(file: str) -> float:
    import tracer

    return median_seconds(lambda: tracer.load(file), 1)


def page_trace(file: str) -> float:
    import tracer

    trace = tracer.load(file)
    return median_seconds(lambda: trace.save(f"{file}.html"), 1)


def printing(printer: str) -> float:
    """Seconds for 50,000 lines."""
    trace = recorded_pairs(importlib.import_module("minitorch"), 800)
    output = io.StringIO()

    def rich_tree() -> None:
        from rich.console import Console
        from rich.tree import Tree

        nodes = {None: Tree("")}
        for event in trace.events:
            nodes[event.step] = nodes[event.parent].add(f"{event.step} {event.function}")
        Console(file=output, width=100).print(nodes[None])

    seconds = median_seconds(
        rich_tree if printer == "rich" else lambda: trace.show(detail="all", file=output), 1
    )
    return seconds * 50_000 / output.getvalue().count("\n")


def step(library: str, model: str) -> float:
    """One SGD step: zero_grad, forward, loss, backward, update."""
    torch = importlib.import_module(library)
    nn = torch.nn
    torch.manual_seed(0)
    if model == "lenet":
        convolutions = [
            nn.Conv2d(3, 6, 5),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(6, 16, 5),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
        head = [
            nn.Flatten(),
            nn.Linear(400, 120),
            nn.ReLU(),
            nn.Linear(120, 84),
            nn.ReLU(),
            nn.Linear(84, 10),
        ]
        layers, shape, repeats = convolutions + head, (64, 3, 32, 32), 40
    elif model == "mlp":
        layers, shape, repeats = [nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10)], (64, 784), 400
    else:
        layers, shape, repeats = (
            [nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()],
            (32, 64, 16, 16),
            20,
        )
    net, x, labels = nn.Sequential(*layers), torch.randn(shape), torch.randint(10, (shape[0],))
    optimizer = torch.optim.SGD(net.parameters(), lr=0.001)

    def work() -> None:
        optimizer.zero_grad()
        loss = net(x).mean() if model == "block" else nn.functional.cross_entropy(net(x), labels)
        loss.backward()
        optimizer.step()

    return median_seconds(work, repeats, warm_up=5)


def torchinfo_summary() -> float:
    """The nearest peer of the main job. Only the whole process is timed."""
    from tracer.examples.lenet import LeNet

    importlib.import_module("torchinfo").summary(LeNet(2), (1, 3, 32, 32))
    return 0.0


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
