"""The names of the properties. Each is the last part of a variant, so its cases have ids and verdicts of their own."""

from __future__ import annotations

PROPERTIES = ("deterministic", "batch_invariant", "capturable", "opcheck")
OF_GRADIENTS = ("deterministic", "batch_invariant", "opcheck")  # also checked with `grad`, where a kernel has that


def property_of(label: str) -> str | None:
    last = label.rpartition("+")[2]
    return last if last in PROPERTIES else None
