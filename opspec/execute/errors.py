"""Turn an exception into a verdict."""

from __future__ import annotations

import traceback
from pathlib import Path

from opspec.oom import oom_message
from opspec.verdict import Stop, stop

_OURS = str(Path(__file__).parent.parent)
FRAMES = 4


def summary_of(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0]
    return first if isinstance(error, Stop) else type(error).__name__ + (f": {first}" if first else "")[:2000]


def verdict_from_exception(error: BaseException, kind: str, what: str) -> Stop:
    """Out-of-memory errors become `memory` errors whatever `kind` says, since they say nothing about the kernel."""
    if isinstance(error, Stop):
        return error
    if line := oom_message(error):
        return stop("memory", f"the case does not fit in memory: {line}", "memory")
    rest = str(error).strip().partition("\n")[2]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_OURS)]
    trace = "".join(traceback.format_list(frames[-FRAMES:])).rstrip()
    handled = oom_message(error, handled=True)
    earlier = handled and f"It followed a lack of memory: {handled[:2000]}"
    if handled and kind in ("golden", "input"):  # errors of these kinds could pass for a rejection of the data
        kind = "memory"
    verdict = stop(kind, "\n".join(filter(None, (f"{what}: {summary_of(error)}", rest[:8000], earlier, trace)))).verdict
    return Stop(verdict._replace(exception=type(error).__name__))
