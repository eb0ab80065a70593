"""What became of one case, as data. It turns into tables and files only in `report`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Status = Literal["pass", "fail", "error", "skip", "xfail", "xpass"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "error", "skip", "xfail", "xpass")
BAD: frozenset[Status] = frozenset({"fail", "error", "xpass"})
FAIL_KINDS = (
    "mismatch",
    "shape",
    "dtype",
    "unwritten",
    "overrun",
    "overread",
    "mutated",
    "unstable",
    "race",
    "property",
    "exception",
    "crash",
    "timeout",
)
# Tells apart the verdicts that other code acts on, so that it never has to read a message.
Code = Literal[
    "not_run",
    "time_limit",
    "no_case",
    "earlier_call",
    "state_unchecked",
    "no_data",
    "no_such_sample",
    "shared_buffer",
    "wrote_in_gaps",
    "sanitizer",
    "launch_check",
]
Severity = Literal["high", "medium", "low"]
Baseline = Literal["new", "worse", "known", "fixed"]  # how a case compares with the report that `--known` names
NOT_FINITE = "NaN or inf"  # the label of the last bin of a histogram, as stored reports hold it
DETAIL = " / "  # in a cause: what follows tells failures apart that are reported as one
ERROR_KINDS = ("load", "golden", "input", "memory")
_NUMBER = re.compile(r"(?<![\w.])-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


class WrongElement(NamedTuple):
    """One wrong element. Numbers are text, since JSON has no NaN and no 64-bit integers."""

    place: tuple[int, ...]
    inputs: Mapping[str, str]  # those that line up with the output, at that place
    got: str
    wanted: str
    allowed: str


class Evidence(NamedTuple):
    """Where an output is wrong, and by how much."""

    output: str
    shape: tuple[int, ...]
    wrong: int
    samples: tuple[WrongElement, ...]  # worst first
    heat: tuple[tuple[int, ...], ...]  # percent wrong in each block of the output, seen as rows x last axis
    histogram: tuple[tuple[str, int], ...]  # error as a multiple of the allowed error -> elements
    right_within: tuple[str, float, float] | None = None  # an input, and a range of it that holds no wrong element


class Verdict(NamedTuple):
    """What a worker found for one case."""

    status: Status
    kind: str | None = None
    message: str = ""  # the first line stands alone; further lines are detail, such as a traceback
    cause: str = ""  # free of sizes and places, so that failures with one cause share it
    seconds: float = 0.0
    ulps: float | None = None  # the worst error, in units in the last place of the output's largest value
    judged: int = 0  # elements
    unjudged: int = 0
    notes: tuple[str, ...] = ()
    evidence: Evidence | None = None
    printed: str = ""  # what the kernel wrote to stdout and stderr; kept for failures only
    extra: Mapping[str, Any] | None = None  # JSON-ready findings of `bench`, `audit`, `--shrink` and `--dump`
    code: Code | None = None
    sample: int | None = None  # the number of the sample that failed, if known
    exception: str | None = None  # the class of the exception that led to this verdict
    resolution: float | None = None  # the least uniform relative error of an output that the case would catch


class Result(NamedTuple):
    """A case and its verdict: one entry of the JSON report."""

    id: str
    op: str
    kernel: str
    dtype: str
    variant: str
    suite: str | None
    source: tuple[str, ...]  # the words that rerun its spec: ("run", "specs/a.yaml") or ("check", "relu", "k.py:f")
    shapes: Mapping[str, tuple[int, ...]]  # by input
    symbols: Mapping[str, Any]
    attrs: Mapping[str, Any]
    config: Mapping[str, Any]
    status: Status
    kind: str | None = None
    message: str = ""
    cause: str = ""
    seconds: float = 0.0
    ulps: float | None = None
    judged: int = 0
    unjudged: int = 0
    notes: tuple[str, ...] = ()
    evidence: Evidence | None = None
    printed: str = ""
    extra: Mapping[str, Any] | None = None
    code: Code | None = None
    sample: int | None = None
    exception: str | None = None
    resolution: float | None = None
    # The fields above end as a verdict's do, in the same order. Reports fill in those below.
    severity: Severity | None = None
    baseline: Baseline | None = None


class Stop(BaseException):
    """Ends a case with a verdict. Not an Exception, so that no `except` in a kernel or toolchain swallows it."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


def skip(reason: str) -> Stop:
    return Stop(Verdict("skip", message=reason))


def without_numbers(text: str) -> str:
    return _NUMBER.sub("#", text)


def stop(kind: str, message: str, cause: str = "", code: Code | None = None) -> Stop:
    """A failure or an error, as `kind` implies. By default its cause is its first line, whatever the numbers."""
    cause = cause or without_numbers(message.lstrip().partition("\n")[0])
    return Stop(Verdict("fail" if kind in FAIL_KINDS else "error", kind, message, cause, code=code))
