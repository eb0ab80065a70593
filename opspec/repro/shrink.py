"""`--shrink`: smaller shapes, then simpler values, for as long as the kernel fails in the same way."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from time import monotonic

from opspec.plan.case import CaseGroup, Workload
from opspec.plan.smaller_shapes import smaller
from opspec.repro.example import Change, Example, How
from opspec.repro.replayer import Replayer
from opspec.spec.spec import Spec
from opspec.verdict import Result

SECONDS = 20.0  # for one cause
SHAPES_SHARE = 0.6  # of that time, so that some is left for the values
MAX_RUNS = 128  # of one input's elements, that are tried apart


class _Search:
    def __init__(self, stage: Replayer, example: Example, result: Result) -> None:
        self.stage, self.started = stage, monotonic()
        self.found = [(example, result)]  # each smaller or simpler than the last

    @property
    def example(self) -> Example:
        return self.found[-1][0]

    def spent(self, share: float = 1.0) -> bool:
        return self.stage.pool.interrupted or monotonic() > self.started + share * SECONDS

    def takes(self, example: Example) -> bool:
        if not self.spent() and (result := self.stage.fails(example)):
            self.found.append((example, result))
            return True
        return False

    def shapes(self, spec: Spec) -> bool:
        """One step, to the smallest that fails. False if there is none."""
        example, result = self.found[-1]
        for group in smaller(spec, CaseGroup(example.workload, (example.case,)), self.stage.pool.environment["device"]):
            if self.spent(SHAPES_SHARE):
                return False
            if not group.cases[0].xfail and any(map(self.takes, _resized(example, result, group))):
                return True
        return False

    def values(self, name: str) -> None:
        """Halve what cannot be simplified whole, until the elements that matter stand alone."""

        def takes(start: int, stop: int, how: How, number: int = 0) -> bool:
            change = Change(name, start, stop, how, number)
            return self.takes(self.example._replace(changes=(*self.example.changes, change)))

        size = math.prod(self.example.workload.shapes[name])
        runs = deque([(0, size)] if size else [])
        for _ in range(MAX_RUNS):
            if not runs:
                return
            start, stop = runs.popleft()
            if any(takes(start, stop, "set", n) for n in ((0, 1) if stop - start > 1 else (0, 1, -1, 2, -2, 3, -3))):
                continue
            if stop - start > 1:
                runs += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
            elif not any(takes(start, stop, "digits", digits) for digits in (1, 2, 3)):
                takes(start, stop, "whole")
        takes(0, size, "whole")

    def confirmed(self) -> tuple[Example, Result]:
        """The last find that fails in a fresh process too: the search's own may have been spoiled by its tries."""
        found = self.found[1:]
        while found and not self.stage.pool.interrupted:
            if result := self.stage.fails(found[-1][0], fresh=True):
                return found[-1][0], result
            found = found[: len(found) // 2]
        return self.found[0]


def _resized(example: Example, result: Result, group: CaseGroup) -> Iterator[Example]:
    """The example at the group's shapes. Parts of its own data come first, since a rare value may be the trigger."""
    workload = group.workload._replace(
        key=example.workload.key
    )  # the same seed for all that is not cut: weights, computed values
    fresh = example._replace(workload=workload, case=group.cases[0], origin=None, corners={})
    wrong = result.evidence
    worst = list(zip(wrong.shape, wrong.samples[0].place, strict=True)) if wrong and wrong.samples else []
    tried = []
    for side in (0, 1) if _fits_in(workload, example.workload) else ():
        corners = {}
        for name in (spec.name for spec in workload.op.inputs):
            starts = _corner(example.workload.shapes[name], workload.shapes[name], worst, side)
            corners[name] = tuple(map(sum, zip(starts, example.corners.get(name, [0] * len(starts)), strict=True)))
        if corners not in tried:
            tried.append(corners)
            yield fresh._replace(origin=example.origin or example.workload, corners=corners)
    yield fresh


def _fits_in(workload: Workload, other: Workload) -> bool:
    pairs = [(workload.shapes[spec.name], other.shapes[spec.name]) for spec in workload.op.inputs]
    return all(len(new) == len(old) and all(map(int.__le__, new, old)) for new, old in pairs)


def _corner(old: Sequence[int], new: Sequence[int], worst: list[tuple[int, int]], side: int) -> list[int]:
    """On an axis as long as one of the output's, keep the worst place. On the others, keep the start or the end."""
    starts, left = [], list(worst)
    for before, after in zip(old, new, strict=True):
        match = next((axis for axis in left if axis[0] == before), None)
        if match:
            left.remove(match)
        start = match[1] - side * (after - 1) if match else side * before
        starts.append(min(max(start, 0), before - after))
    return starts


def shrink(stage: Replayer, spec: Spec, example: Example, result: Result) -> tuple[Example, Result, bool]:
    """The simplest example found, its failure, and whether the search ended before its time did."""
    search = _Search(stage, example, result)
    # A fault that needs a call of another shape beforehand would lose that contrast.
    while not example.earlier and search.shapes(spec):
        pass
    whole = not search.spent(SHAPES_SHARE)
    for each in example.workload.op.inputs:
        if each.vary:
            search.values(each.name)
    whole &= not search.spent()
    return *search.confirmed(), whole
