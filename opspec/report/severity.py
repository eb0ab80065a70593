"""How much a failure matters. It follows from the case alone, so shards and older reports get the same answer."""

from __future__ import annotations

from opspec.variants.properties import PROPERTIES
from opspec.verdict import Result, Severity

SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
# The variants whose values are special or extreme. Those of all others are ordinary, as `negative` and `ties` are.
EXTREME = frozenset({"inf", "nan", "special", "wide", "tiny", "offset", "every", "one_row"})
AS_LISTED = frozenset({"base", "grad", *PROPERTIES})  # the variants that leave the spec's inputs as they are
ORDINARY = (1e-3, 100.0)  # magnitudes


def parts(variant: str) -> frozenset[str]:
    return frozenset(variant.split("+"))


def is_refusal(result: Result) -> bool:
    """Whether the kernel raised. The other failure of this kind is to accept what `raises` says it must reject."""
    return result.status == "fail" and result.kind == "exception" and result.cause != "accepted"


def severity_of(result: Result) -> Severity | None:
    """A kind or a variant that these rules do not name is `high`, so a new check cannot be waved through."""
    if result.status != "fail":
        return None
    variant = parts(result.variant)
    if is_refusal(result):
        return "high" if variant <= AS_LISTED else "low"
    if result.kind in ("mismatch", "shape", "exception") and variant & EXTREME:
        return "high" if "every" in variant and _wrong_at_ordinary_value(result) else "medium"
    return "high"


def _wrong_at_ordinary_value(result: Result) -> bool:
    """`every` holds values of all sorts. Its op is elementwise, so a wrong element shows which one is to blame."""
    low, high = ORDINARY
    samples = result.evidence.samples if result.evidence else ()
    try:
        return any(low <= abs(float(value)) <= high for sample in samples for value in sample.inputs.values())
    except ValueError:  # no real number
        return False


def excuse(result: Result, fail_on: Severity | None) -> str:
    """Why a failure does not fail the run; empty if it does. Nothing excuses an error or an xpass."""
    severity = severity_of(result)
    if severity is None:
        return ""
    if result.baseline == "known":
        return "known failure"
    return "" if counts(severity, fail_on) else f"{severity} severity, under --fail-on {fail_on}"


def counts(severity: Severity, fail_on: Severity | None) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(fail_on or "low")


def urgency(result: Result) -> tuple[bool, int]:
    """A sort key. An error follows `high`, since it may hide anything; what a baseline holds comes last."""
    order = ("high", "error", "medium", "low", "xpass")
    return result.baseline == "known", order.index(result.severity or result.status)
