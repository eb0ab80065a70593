"""Ctrl-C, SIGTERM and SIGHUP."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable, Iterator
from time import monotonic

# GNU `timeout` signals the process and then its group, so signals this close together are one request.
SAME_SECONDS = 1.0
_actions: list[Callable[[], None]] = []
_first: float | None = None


def _handle(*_: object) -> None:
    global _first
    if _first is None:
        _first = monotonic()
        if _actions:
            return _actions[-1]()
    elif monotonic() - _first < SAME_SECONDS:
        return None
    raise KeyboardInterrupt


def install() -> None:
    """From now on each raises KeyboardInterrupt. One that is ignored stays so, as under nohup."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handle)


@contextlib.contextmanager
def on_signal(action: Callable[[], None]) -> Iterator[None]:
    """The first request to stop calls `action` instead, so that results can still be reported."""
    _actions.append(action)
    try:
        yield
    finally:
        _actions.pop()
