"""Which failures fail the run: `--fail-on`, and `--known`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from opspec.report.severity import SEVERITIES, excuse, is_refusal, severity_of
from opspec.verdict import BAD, NOT_FINITE, Baseline, Result, Severity

GROWTH = 2  # of an error or of a count of wrong elements; other hardware or another build moves them by less
# Of kinds within one severity. A refusal has 0, and any other kind 1.
HARM = dict.fromkeys(("shape", "dtype"), 2) | dict.fromkeys(("overrun", "overread", "mutated", "crash", "timeout"), 3)


class _Failure(NamedTuple):
    """What is compared of two failures of one case."""

    harm: tuple[int, int]
    seed: int | None
    sample: int | None
    output: str | None  # the one with wrong or unwritten elements
    sizes: tuple[float, ...]  # the worst finite error, the wrong elements that are not finite, and all wrong elements

    @classmethod
    def of(cls, result: Result, seed: int | None) -> _Failure:
        kind = 0 if is_refusal(result) else HARM.get(result.kind or "", 1)
        harm = -SEVERITIES.index(severity_of(result) or "high"), kind
        evidence = result.evidence if result.kind in ("mismatch", "unwritten") else None
        if evidence is None:
            return cls(harm, seed, result.sample, None, ())
        sizes = _error(result), dict(evidence.histogram).get(NOT_FINITE, 0), evidence.wrong
        # The first release recorded no sample, and its tolerance left fewer elements wrong. Only `base` has one sample.
        if result.sample is None:
            whole = sum(count for _, count in evidence.histogram) >= evidence.wrong  # it studied only so many
            return cls(harm, seed, 0 if result.variant == "base" else None, evidence.output, sizes[:2] if whole else ())
        return cls(harm, seed, result.sample, evidence.output, sizes)

    def covers(self, now: _Failure) -> bool:
        if now.harm != self.harm:
            return now.harm < self.harm
        if now.seed != self.seed or now.sample is None or self.sample is None:
            return True  # on other data, sizes say nothing
        if now.sample != self.sample:
            return now.sample > self.sample  # a case stops at its first wrong sample
        if now.output and self.output and now.output != self.output:
            return False
        return all(a <= GROWTH * b for a, b in zip(now.sizes, self.sizes, strict=False))


def _error(result: Result) -> float:
    """In ulps, or for integers as it is. At least 1, since less is rounding."""
    errors = [1.0, result.ulps or 0.0]
    for sample in result.evidence.samples if result.evidence and result.ulps is None else ():
        with suppress(ValueError, OverflowError):
            errors.append(float(abs(int(sample.got) - int(sample.wanted))))
    return max(error for error in errors if not math.isnan(error))


class Gate:
    """Raises `ValueError` for a severity that is none, or a file that is no report."""

    def __init__(self, fail_on: Severity | None = None, known: Sequence[Path] = ()) -> None:
        if fail_on not in (None, *SEVERITIES):
            raise ValueError(f"fail_on must be one of {', '.join(SEVERITIES)}, not {fail_on!r}")
        self.fail_on, self.paths = fail_on, tuple(known)
        self._known: dict[str, list[_Failure]] = {}  # by id; a report may hold runs with several seeds or devices
        for path in self.paths:
            from opspec.report.merge import cases_of, seed_of  # a run without a baseline needs no validator

            seed = seed_of(path)
            for result in cases_of(path):
                if result.status == "fail":
                    self._known.setdefault(result.id, []).append(_Failure.of(result, seed))

    def unknown(self, ids: set[str]) -> set[str]:
        """Those that did not fail in the baseline."""
        return ids - self._known.keys()

    def marked(self, result: Result, seed: int | None) -> Result:
        """With how it compares with the baseline. Without a baseline it keeps what its own run found."""
        if not self.paths:
            return result
        before = self._known.get(result.id)
        baseline: Baseline | None = None
        if result.status == "fail":
            now = _Failure.of(result, seed)
            baseline = "new" if not before else "known" if any(each.covers(now) for each in before) else "worse"
        elif result.status == "pass" and before:
            baseline = "fixed"
        return result if baseline == result.baseline else result._replace(baseline=baseline)

    def follow(self, results: Iterable[Result], seed: int) -> Iterable[Result]:
        return (self.marked(result, seed) for result in results) if self.paths else results

    def fails(self, result: Result, seed: int) -> bool:
        return result.status in BAD and not excuse(self.marked(result, seed), self.fail_on)

    def excuses(self, seed: int) -> Callable[[Result], bool] | None:
        """Tells the failures that do not fail the run; None if all do."""
        return (lambda result: not self.fails(result, seed)) if self.fail_on or self.paths else None

    def settings(self) -> dict[str, object]:
        """For a report's `run`."""
        given = {"fail_on": self.fail_on, "known": list(map(str, self.paths))}
        return {key: value for key, value in given.items() if value}
