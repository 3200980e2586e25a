"""Settings for speed and repeatability that scripts make at the top. They are kept, and can be read back.

None of them changes a result: minitorch is always deterministic and always computes in full precision.
"""

import os

__all__ = [
    "are_deterministic_algorithms_enabled", "get_float32_matmul_precision", "get_num_threads",
    "set_float32_matmul_precision", "set_num_threads", "use_deterministic_algorithms",
]  # fmt: skip

_deterministic = False
_matmul_precision = "highest"
_threads = os.cpu_count() or 1


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    global _deterministic
    _deterministic = mode


def are_deterministic_algorithms_enabled() -> bool:
    return _deterministic


def set_float32_matmul_precision(precision: str) -> None:
    global _matmul_precision
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f'the precision is "highest", "high" or "medium", not {precision!r}')
    _matmul_precision = precision


def get_float32_matmul_precision() -> str:
    return _matmul_precision


def set_num_threads(count: int, /) -> None:
    """numpy takes its number of threads from OMP_NUM_THREADS when it is imported, and not from here."""
    global _threads
    if not isinstance(count, int) or count < 1:
        raise RuntimeError(f"the number of threads must be a positive int, not {count!r}")
    _threads = count


def get_num_threads() -> int:
    return _threads
