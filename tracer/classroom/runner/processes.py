"""Limiting and ending the processes that run students' code, as far as each system allows."""

import contextlib
import itertools
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.language import say

# On macOS a fork is not safe once numpy is loaded, and Windows has none.
CAN_FORK = sys.platform == "linux"

MEGABYTE = 2**20
GRACE_SECONDS = 2.0  # for the check's own alarm to name the line, before the process is ended from outside
_POLL_SECONDS = 0.05
_LARGEST_FILE = 64 * MEGABYTE
_PATIENCE = 3  # how many times its processor time an exercise may take by the clock
_PR_SET_CHILD_SUBREAPER = 36
# The status of a process that used up its processor time. Windows has no signal for that.
_OUT_OF_TIME = 0xFFFF if sys.platform in ("win32", "emscripten") else -signal.SIGXCPU


@dataclass(frozen=True)
class Limits:
    """For one exercise of one submission."""

    seconds: float = 10
    megabytes: int = 1024
    output_bytes: int = MEGABYTE
    # For marks, which a busy or suspended machine must not cost: `seconds` counts only processor time,
    # and an exercise that runs out of time is tried once more.
    is_patient: bool = False

    @property
    def clock_seconds(self) -> float:
        """The limit for code that sleeps or waits."""
        return self.seconds * _PATIENCE if self.is_patient else self.seconds

    def out_of_time(self) -> str:
        return say(
            f"Your code was still running after {self.seconds:g} seconds. Is there an endless loop?",
            f"你的代码运行了 {self.seconds:g} 秒还没有结束。是不是有死循环？",
        )

    def too_much_output(self) -> str:
        size = f"{self.output_bytes / MEGABYTE:g} MB"
        return say(
            f"Your code printed more than {size}. Is there a print in a loop?",
            f"你的代码打印的内容超过了 {size}。是不是循环里有 print？",
        )

    def is_too_long(self, output: Path) -> bool:
        return output.exists() and output.stat().st_size > self.output_bytes


def polls(seconds: float) -> Iterator[float]:
    """Short waits that add up to `seconds`. Unlike a deadline, they leave out a time of suspension."""
    return itertools.repeat(_POLL_SECONDS, math.ceil(seconds / _POLL_SECONDS))


def supervise(wait: Callable[[float], int | None], limits: Limits, output: Path) -> str:
    """Wait until a process ends or passes a limit, and say why any unfinished check stayed so."""
    for seconds in polls(limits.clock_seconds + GRACE_SECONDS):
        if (status := wait(seconds)) is not None:
            break
        if limits.is_too_long(output):
            return limits.too_much_output()
    if status is None or status == _OUT_OF_TIME:
        return limits.out_of_time()
    if status < 0:
        cause = signal.strsignal(-status)
        return say(
            f"Python crashed or was killed while it ran your code ({cause}).",
            f"Python 在运行你的代码时崩溃或被终止了（{cause}）。",
        )
    return say(
        f"Your code ended the process (exit status {status}, as os._exit does) before the checks were done.",
        f"检查还没做完，你的代码就结束了进程（退出状态 {status}，os._exit 会这样）。",
    )


def end_worker(worker: subprocess.Popen[bytes]) -> None:
    """End a worker, which leads a process group of its own, and what it started."""
    if sys.platform == "win32":
        if worker.poll() is None:
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(worker.pid)], capture_output=True, check=False
            )
            worker.kill()
    else:
        worker.terminate()  # it ends its own descendants first
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(GRACE_SECONDS if CAN_FORK else 0)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


def adopt_orphans() -> None:
    """Make every descendant that loses its parent our child."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    """After `adopt_orphans`: end our children, then theirs as they become ours, until there are none."""
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            while True:
                os.waitpid(-1, os.WNOHANG)  # raises once there is no child
                for child in _children():
                    os.kill(child, signal.SIGKILL)  # its id is not reused until we have waited for it
                    os.waitpid(child, 0)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


def limit_this_process(limits: Limits) -> None:
    last_second = time.process_time() + limits.seconds + GRACE_SECONDS
    if sys.platform == "win32":

        def watch() -> None:
            while time.process_time() < last_second:
                time.sleep(_POLL_SECONDS)
            os._exit(_OUT_OF_TIME)

        threading.Thread(target=watch, daemon=True).start()
    else:
        import resource

        def lower(kind: int, value: int, margin: int = 0) -> None:
            with contextlib.suppress(ValueError, OverflowError):  # a stricter limit is in force already
                resource.setrlimit(kind, (value, value + margin))

        lower(resource.RLIMIT_CORE, 0)
        lower(resource.RLIMIT_FSIZE, _LARGEST_FILE)
        lower(resource.RLIMIT_CPU, math.ceil(last_second), margin=1)  # SIGXCPU first, and then SIGKILL
        if sys.platform == "linux":
            in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            lower(resource.RLIMIT_AS, in_use + limits.megabytes * MEGABYTE)


@contextlib.contextmanager
def keeping_file_positions() -> Iterator[None]:
    """A fork shares them, and checks may hold a file open from their import on, as numpy.load does."""
    positions = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    yield
    for descriptor, position in positions.items():
        os.lseek(descriptor, position, os.SEEK_SET)
