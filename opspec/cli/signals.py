"""Ctrl-C, SIGTERM and SIGHUP."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from time import monotonic

# GNU `timeout` signals the process and then its group, so signals this close together are one request.
SAME_SECONDS = 1.0
_action: Callable[[], None] | None = None
_first: float | None = None
_raised = False


class Interrupt(BaseException):
    """Not KeyboardInterrupt: once that has passed through `exec`, Python ends by SIGINT even if it was caught."""


def _handle(*_: object) -> None:
    global _first, _raised
    if _first is None:
        _first = monotonic()
        if _action:
            return _action()
    elif monotonic() - _first < SAME_SECONDS:
        return None
    _raised = True
    raise Interrupt


def _raise_again() -> None:
    """A signal meets any code. Python drops what a finalizer raises, and a library may raise its own error instead."""
    if _raised:
        raise Interrupt


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Each signal makes the block end with `Interrupt`. One that is ignored stays so, as under nohup."""
    report = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if dropped.exc_type is Interrupt else report(dropped)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handle)
    try:
        yield
    finally:
        _raise_again()


def on_signal(action: Callable[[], None]) -> None:
    """From now on the first request to stop calls `action` instead, so that results can still be reported."""
    global _action
    _raise_again()
    _action = action
