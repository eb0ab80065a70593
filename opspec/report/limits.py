"""The line of a spec that would state a limit, for a failure that may only show one that the kernel means to have."""

from __future__ import annotations

import math
from decimal import ROUND_DOWN, Context
from typing import NamedTuple

from opspec.report import text
from opspec.report.causes import TOPICS
from opspec.report.correlate import VARIANT, none_of
from opspec.report.results import FailureGroup
from opspec.report.severity import AS_LISTED, is_refusal, parts
from opspec.verdict import Result

MAX_VALUES = 4096
NOT_FINITE = frozenset({"inf", "nan", "special", "one_row"})  # the variants that hold an infinity or a NaN
WRONG_CLASS = "the kernel raised an exception, not "  # under `raises`, where the limit is stated already


class Hint(NamedTuple):
    lead: str
    line: str

    @classmethod
    def where(cls, expression: str) -> Hint:
        return cls("if that limit is meant, add to the spec", text.inline(f"where: {expression}"))


class Limit:
    """One group of failures. Call `learn` with each of them."""

    def __init__(self, group: FailureGroup) -> None:
        self.group = group
        self.odd: set[frozenset[str]] = set()  # of each case, the inputs that are empty, or that have no axes
        self.ranges: dict[str, tuple[float, float]] = {}  # of each input, the values that were always right
        self.wrong: set[tuple[tuple[str, str], ...]] = set()  # the inputs at the worst places

    def learn(self, result: Result) -> None:
        empty = "empty" in parts(result.variant)
        self.odd.add(frozenset(name for name, shape in result.shapes.items() if (0 in shape if empty else not shape)))
        if result.evidence and result.evidence.right_within:
            name, low, high = result.evidence.right_within
            before = self.ranges.get(name, (low, high))
            self.ranges[name] = max(low, before[0]), min(high, before[1])
        elif len(self.wrong) < MAX_VALUES:
            samples = result.evidence.samples if result.evidence else ()
            self.wrong.update([tuple(sample.inputs.items()) for sample in samples] or [()])

    def hint(self, where: str) -> Hint | None:
        """`where` is what sets the failures apart from the passes, if anything does."""
        result = self.group.result
        if result.severity == "medium":
            finite = all(parts(variant) & NOT_FINITE for variant in self.group.variants)
            return self._domain() or (by_variant(self.group.variants, NOT_FINITE) if finite else None)
        if not is_refusal(result) or result.cause.startswith(WRONG_CLASS):
            return None
        topic = TOPICS.get(self.group.topic, frozenset())
        if topic & {"empty", "scalar"} and self.odd and all(self.odd):
            names = sorted(frozenset.intersection(*self.odd))[:1] or sorted(frozenset.union(*self.odd))
            return Hint.where(" and ".join(f"{name}.{'numel()' if 'empty' in topic else 'ndim'} > 0" for name in names))
        return Hint.where(where) if where and not topic else by_variant(self.group.variants, topic)

    def _domain(self) -> Hint | None:
        if len(self.ranges) != 1:
            return None
        ((name, (low, high)),) = self.ranges.items()
        if not all(_outside(dict(inputs).get(name), low, high) for inputs in self.wrong):
            return None
        return Hint(text.inline(f"if that limit is meant, give {name}"), f"domain: [{_short(low)}, {_short(high)}]")


def by_variant(variants: set[str], likely: frozenset[str]) -> Hint | None:
    """Leaves out the variants that failed, each by its part that is `likely` to matter."""
    if not variants or any(parts(variant) <= AS_LISTED for variant in variants):
        return None
    names = {min(parts(variant) & likely, default=variant) for variant in variants}
    names -= {name for name in names if any(parts(other) < parts(name) for other in names)}
    expression = none_of(VARIANT, names)
    return Hint.where(expression.replace("#", "variant")) if expression else None


def _outside(value: str | None, low: float, high: float) -> bool:
    try:
        return value is not None and not low <= float(value) <= high
    except ValueError:  # no real number
        return False


def _short(limit: float) -> str:
    """Two digits, rounded towards zero so that it stays within what was right."""
    return f"{float(Context(2, ROUND_DOWN).create_decimal(repr(limit))) if math.isfinite(limit) else limit:g}"
