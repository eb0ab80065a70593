"""The times of an earlier run, and how those of this one compare."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from opspec.bench.record import KEY, VERSION, Timing, timing_of
from opspec.report import files, text
from opspec.report.merge import ReportError, first_problem


class TimeChange(NamedTuple):
    id: str
    before: float
    now: float

    @property
    def percent(self) -> float:
        return 100 * (self.now / self.before - 1)


class Comparison(NamedTuple):
    title: str
    slower: list[TimeChange]  # past the threshold, the worst first
    faster: list[TimeChange]
    gone: list[str]  # timed then, and not now
    new: list[str]
    problems: list[str]  # why the run fails


def _device(environment: Mapping[str, Any]) -> str:
    """Without its index, since two cards of one model are alike."""
    kind = str(environment.get("device", "an unknown device")).partition(":")[0]
    return f"{kind} ({name})" if (name := environment.get("device_name")) else kind


@dataclass(frozen=True)
class Baseline:
    path: Path
    device: str
    seconds: Mapping[str, float]  # by id

    @classmethod
    def read(cls, path: Path) -> Baseline:
        """Raises `ReportError` if the file holds nothing to compare with."""
        results = files.read([path])
        stamp = results.run.get(KEY)
        if not isinstance(stamp, dict):
            raise ReportError(f"{path}: this report has no times; write one with `opspec bench --json`")
        if stamp.get("version") != VERSION:
            raise ReportError(f"{path}: its times are of version {stamp.get('version')}; upgrade opspec to read them")
        seconds = {}
        for result in results:
            try:
                timing = timing_of(result)
            except ValidationError as error:
                raise ReportError(f"{path}: {result.id}: {first_problem(error, KEY)}") from None
            if timing and not timing.stand_in:
                seconds[result.id] = timing.median_seconds
        if not seconds:
            raise ReportError(f"{path}: it has no time of a kernel; an interpreter's or a simulator's does not count")
        return cls(path, _device(results.environment), seconds)

    def compare(self, timings: Mapping[str, Timing], environment: Mapping[str, Any], threshold: float) -> Comparison:
        """Also enters each case's earlier time in its timing."""
        now = {id: timing for id, timing in timings.items() if not timing.stand_in}
        changes = []
        for id in now.keys() & self.seconds.keys():
            now[id].baseline_seconds = self.seconds[id]
            changes.append(TimeChange(id, self.seconds[id], now[id].median_seconds))
        changes.sort(key=lambda change: (-change.percent, change.id))
        slower = [change for change in changes if change.percent > threshold]
        faster = [change for change in reversed(changes) if 100 * (change.before / change.now - 1) > threshold]
        cases, problems = text.counted(len(changes), "case"), []
        if (device := _device(environment)) != self.device:
            problems.append(f"The baseline is from another device: {self.device}, not {device}.")
        if not changes:
            problems.append("No case has a time both here and in the baseline.")
        if slower:
            problems.append(f"Over {threshold:g}% slower than the baseline: {len(slower):,} of {cases}.")
        gone = sorted(self.seconds.keys() - now.keys(), key=text.natural)
        new = sorted(now.keys() - self.seconds.keys(), key=text.natural)
        title = f"Against {self.path}: {cases} compared, with a threshold of {threshold:g}%"
        return Comparison(title, slower, faster, gone, new, problems)
