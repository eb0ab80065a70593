"""An exception as a verdict."""

from __future__ import annotations

import traceback
from pathlib import Path

from opspec.oom import shortage, sign_of_shortage
from opspec.verdict import Stop, stop

_OURS = str(Path(__file__).parent.parent)
FRAMES = 4


def verdict_from_exception(error: BaseException, kind: str, what: str) -> Stop:
    """Lack of memory is nobody's fault, whatever `kind` says."""
    if isinstance(error, Stop):
        return error
    if said := shortage(error):
        return stop("memory", f"the case does not fit in memory: {said}", "memory")
    first, _, rest = str(error).strip().partition("\n")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_OURS)]
    trace = "".join(traceback.format_list(frames[-FRAMES:])).rstrip()
    headline = f"{what}: {type(error).__name__}" + (f": {first}" if first else "")
    sign = sign_of_shortage(error)
    earlier = f"It followed a lack of memory: {sign[:2000]}" if sign and sign not in rest else ""
    if sign and kind in ("golden", "input"):  # these could pass for a rejection of the data
        kind = "memory"
    return stop(kind, "\n".join(filter(None, (headline[:2000], rest[:8000], earlier, trace))))
