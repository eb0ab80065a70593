"""`--shrink`: smaller shapes, then simpler values, for as long as the kernel fails in the same way."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from time import monotonic

from opspec.plan.case import CaseGroup, Workload
from opspec.plan.smaller_shapes import smaller
from opspec.repro.example import Example, How, Simplification
from opspec.repro.replayer import Replayer
from opspec.spec.spec import Spec
from opspec.verdict import Result

SECONDS = 20.0  # for one cause
SHAPES_SHARE = 0.6  # of that time, so that some is left for the values
MAX_RANGES = 128  # of one input's elements, each of which is simplified separately


class _Search:
    def __init__(self, replayer: Replayer, example: Example, result: Result) -> None:
        self.replayer, self.started = replayer, monotonic()
        self.found = [(example, result)]  # each smaller or simpler than the last

    @property
    def example(self) -> Example:
        return self.found[-1][0]

    def out_of_time(self, share: float = 1.0) -> bool:
        return self.replayer.executor.interrupted or monotonic() > self.started + share * SECONDS

    def accept(self, example: Example) -> bool:
        if not self.out_of_time() and (result := self.replayer.fails(example)):
            self.found.append((example, result))
            return True
        return False

    def shapes(self, spec: Spec) -> bool:
        """Move to the smallest of the next shapes that fails. False if none does."""
        example, result = self.found[-1]
        device = self.replayer.executor.environment["device"]
        for group in smaller(spec, CaseGroup(example.workload, (example.case,)), device):
            if self.out_of_time(SHAPES_SHARE):
                return False
            if not group.cases[0].xfail and any(map(self.accept, _resized(example, result, group))):
                return True
        return False

    def values(self, name: str) -> None:
        """Simplify a range of elements at once, or else split it, down to the elements that the failure needs."""

        def accept(start: int, stop: int, how: How, number: int = 0) -> bool:
            steps = (*self.example.simplifications, Simplification(name, start, stop, how, number))
            return self.accept(self.example._replace(simplifications=steps))

        size = math.prod(self.example.workload.shapes[name])
        ranges = deque([(0, size)] if size else [])
        for _ in range(MAX_RANGES):
            if not ranges:
                return
            start, stop = ranges.popleft()
            if any(accept(start, stop, "set", n) for n in ((0, 1) if stop - start > 1 else (0, 1, -1, 2, -2, 3, -3))):
                continue
            if stop - start > 1:
                ranges += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
            elif not any(accept(start, stop, "digits", digits) for digits in (1, 2, 3)):
                accept(start, stop, "whole")
        accept(0, size, "whole")

    def confirmed(self) -> tuple[Example, Result]:
        """The simplest example that fails in a fresh process too. In the search, earlier calls may have left state."""
        found = self.found[1:]
        while found and not self.replayer.executor.interrupted:
            if result := self.replayer.fails(found[-1][0], fresh=True):
                return found[-1][0], result
            found = found[: len(found) // 2]
        return self.found[0]


def _resized(example: Example, result: Result, group: CaseGroup) -> Iterator[Example]:
    """The example at the group's shapes. Parts of its own data come first, since a rare value may be the trigger."""
    # The key is the seed, so what is not cut (weights, computed values) is drawn as before.
    workload = group.workload._replace(key=example.workload.key)
    redrawn = example._replace(workload=workload, case=group.cases[0], origin=None, corners={})
    wrong = result.evidence
    worst = list(zip(wrong.shape, wrong.samples[0].place, strict=True)) if wrong and wrong.samples else []
    tried = []
    # Indices and block tables are drawn anew, so with them a second cut is seldom worth its time.
    sides = (0,) if workload.op.special_inputs else (0, 1)
    for side in sides if _fits_in(workload, example.workload) else ():
        corners = {}
        for name in (spec.name for spec in workload.op.inputs):
            starts = _corner(example.workload.shapes[name], workload.shapes[name], worst, side)
            corners[name] = tuple(map(sum, zip(starts, example.corners.get(name, [0] * len(starts)), strict=True)))
        if corners not in tried:
            tried.append(corners)
            yield redrawn._replace(origin=example.origin or example.workload, corners=corners)
    yield redrawn


def _fits_in(workload: Workload, other: Workload) -> bool:
    pairs = [(workload.shapes[spec.name], other.shapes[spec.name]) for spec in workload.op.inputs]
    return all(len(new) == len(old) and all(map(int.__le__, new, old)) for new, old in pairs)


def _corner(old: Sequence[int], new: Sequence[int], worst: list[tuple[int, int]], side: int) -> list[int]:
    """Where a cut starts. An axis as long as one of the output's keeps the worst element; others keep an end."""
    starts, left = [], list(worst)
    for before, after in zip(old, new, strict=True):
        match = next((axis for axis in left if axis[0] == before), None)
        if match:
            left.remove(match)
        start = match[1] - side * (after - 1) if match else side * before
        starts.append(min(max(start, 0), before - after))
    return starts


def shrink(replayer: Replayer, spec: Spec, example: Example, result: Result) -> tuple[Example, Result, bool]:
    """The simplest example found, its failure, and whether the search ended before its time did."""
    search = _Search(replayer, example, result)
    # A fault that needs a call of another shape beforehand may vanish if the shapes change.
    while not example.earlier and search.shapes(spec):
        pass
    finished = not search.out_of_time(SHAPES_SHARE)
    for each in example.workload.op.inputs:
        if each.varies:
            search.values(each.name)
    # Simple values may fail alike at a size at which the drawn ones did not.
    while not example.earlier and search.shapes(spec):
        pass
    finished &= not search.out_of_time()
    return *search.confirmed(), finished
