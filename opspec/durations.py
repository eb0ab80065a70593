"""Times as people write them, in a spec or on the command line."""

from __future__ import annotations

import math
import string

EXPECTED = "a positive time, such as 30, 30s, 5m or 1h"
_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


def seconds(text: str) -> float | None:
    """None for what is no positive time."""
    text = text.strip().lower()
    number = text.rstrip(string.ascii_lowercase)
    try:
        value = float(number) * _SECONDS[text.removeprefix(number)]
    except (ValueError, KeyError):
        return None
    return value if 0 < value < math.inf else None
