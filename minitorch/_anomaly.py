"""Anomaly detection: a backward step that fails, or gives a NaN, is traced to its forward line."""

import os
import warnings

import numpy as np

from minitorch._node import Gradients, Node

__all__ = ["is_anomaly_check_nan_enabled", "is_anomaly_enabled", "set_anomaly_enabled"]


class _AnomalyMode:
    """Unlike grad mode, it holds for all threads."""

    enabled = False
    checks_nan = True


anomaly_mode = _AnomalyMode()


def is_anomaly_enabled() -> bool:
    return anomaly_mode.enabled


def is_anomaly_check_nan_enabled() -> bool:
    return anomaly_mode.checks_nan


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    if not isinstance(enabled, bool) or not isinstance(check_nan, bool):
        raise TypeError(
            f"anomaly detection is switched with True or False, not {enabled!r} and {check_nan!r}"
        )
    anomaly_mode.enabled, anomaly_mode.checks_nan = enabled, check_nan


class set_detect_anomaly:
    """Switches at once. In a `with`, it also switches back at the end."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = anomaly_mode.enabled, anomaly_mode.checks_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        set_anomaly_enabled(*self._before)


class detect_anomaly:
    """`with detect_anomaly():` goes around both the forward and the backward pass."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        warnings.warn("anomaly detection slows every op: switch it off once the fault is found", stacklevel=2)

    def __enter__(self) -> None:
        self._switch = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *error: object) -> None:
        self._switch.__exit__()


def current_traceback() -> str:
    """Without minitorch's own frames."""
    import traceback  # slow to import

    own = os.path.dirname(__file__) + os.sep
    return "".join(
        traceback.format_list([f for f in traceback.extract_stack() if not f.filename.startswith(own)])
    )


def refuse_nan(node: Node, results: Gradients) -> None:
    for position, result in enumerate(results if anomaly_mode.checks_nan else ()):
        if result is not None and np.isnan(result).any():
            raise RuntimeError(f"{node.name()} gave a nan, in the gradient for its input {position}")


def name_the_forward_line(node: Node) -> None:
    where = f"made here:\n{node.made_by}" if node.made_by else "made before anomaly detection was switched on"
    warnings.warn(f"the backward pass failed in {node.name()}, which was {where}", stacklevel=2)
