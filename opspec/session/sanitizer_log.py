"""Reads the log of compute-sanitizer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MARKER = "opspec_marker_"  # starts the names of the kernels whose reports divide the log
_PREFIX = "========="
_MARKER = re.compile(rf"\b{MARKER}\w+")
_ACCESS = re.compile(r"Invalid (?:__)?(\w+?)(?:__)? (read|write|atomic)\b")
_PLACE = re.compile(r"\bat (?:.*? in (?:\S*/)?(?P<line>[^/\s]+:\d+)|(?:void )?(?P<function>[^+<(]*))")
# racecheck reports races in cuBLAS and cuDNN, which a caller can neither judge nor mend. They come without lines.
_LIBRARY = re.compile(r"nvjet|cublas|cudnn|cusolver|cusparse|nccl|xmma|cutlass")
MAX_LINES, MAX_WIDTH = 5, 300  # of a report, as a message shows it


class Finding(NamedTuple):
    kind: str | None  # of the failure; None for what a correct kernel may do
    summary: str
    report: str


def _reports(log: Iterable[str]) -> Iterator[list[str]]:
    """Each has a heading, and then indented lines."""
    lines: list[str] = []
    for line in (line.removeprefix(_PREFIX).rstrip() for line in log if line.startswith(_PREFIX)):
        if lines and not line.startswith("  "):
            yield lines
            lines = []
        if line:
            lines.append(line.strip())
    if lines:
        yield lines


def _place(line: str) -> str:
    found = _PLACE.search(line)
    return (found["line"] or found["function"].strip()[:80]) if found else "an unknown line"


def _race(lines: list[str]) -> tuple[str | None, str]:
    """Threads of one warp are only warned of. Where one line alone writes, any thread's value may do."""
    sides = [("read" if "Read access" in line else "write", _place(line)) for line in lines if " access at " in line]
    first, other = sides[0], next((side for side in sides if side != sides[0]), sides[0])
    summary = f"a race in shared memory, between the {first[0]} at {first[1]} and the {other[0]} at {other[1]}"
    in_library = not re.search(r":\d+$", first[1]) and _LIBRARY.search(first[1])
    return "race" if lines[0].lower().startswith("error") and other != first and not in_library else None, summary


def _finding(lines: list[str]) -> Finding | None:
    report = "\n".join(line[:MAX_WIDTH] for line in lines[:MAX_LINES])
    if "Race reported" in lines[0]:
        return Finding(*_race(lines), report)
    if len(lines) < 2 or not lines[1].startswith("at "):  # a title, a summary, or the tool's own trouble
        return None
    if (access := _ACCESS.match(lines[0])) and "misaligned" not in report:
        memory, verb = access.groups()
        summary = f"a stray {verb} of {memory} memory at {_place(lines[1])}"
        return Finding("overread" if verb == "read" else "overrun", summary, report)
    kind = None if lines[0].lower().startswith("warning") else "crash"
    what = "a misaligned access" if access else lines[0]
    return Finding(kind, f"{what} at {_place(lines[1])}", report)


class Log:
    def __init__(self, log: Iterable[str]) -> None:
        self.after: dict[str, dict[str, Finding]] = {}  # by each marker that was reported, and by their summaries
        self.complaint = ""  # the first of the tool's own errors
        findings: dict[str, Finding] = {}
        for lines in _reports(log):
            if marker := _MARKER.search(" ".join(lines[:2])):
                findings = self.after.setdefault(marker[0], {})
            elif finding := _finding(lines):
                findings.setdefault(finding.summary, finding)
            elif re.match(r"(Internal Sanitizer )?Error:", lines[0]):
                self.complaint = self.complaint or lines[0]
