"""Runs of the golden near one sample, and how far each moves its outputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce
from typing import Any, TypeVar

import torch
from torch import Tensor

from opspec.oracle.dispatch_modes import jitter
from opspec.oracle.noise import Change, stepped, stepped_by_value
from opspec.oracle.reference import Outputs, Reference
from opspec.tensors import computable

SHIFTS = (0.0, 2.0**-10, 2.0**-19, 2.0**-6, 2.0**-16, 2.0**-13, 2.0**-8, 2.0**-7)
T = TypeVar("T")
Moves = dict[str, Tensor]  # flat, by output


def flat(t: Tensor) -> Tensor:
    """In one row, and wide enough to take differences in."""
    t = computable(t.reshape(-1))
    return t.float() if t.is_floating_point() and t.element_size() < 4 else t


class Perturbations:
    """Each is made once, whatever the number of outputs and kernels."""

    def __init__(self, reference: Reference, rounding: Callable[[], frozenset[Any]]) -> None:
        self.reference, self.rounding = reference, rounding
        self._kept: dict[object, Any] = {}

    @cached_property
    def expected(self) -> Outputs:
        return {name: flat(t) for name, t in self.reference.expected.items()}

    def once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = make()
        kept: T = self._kept[key]
        return kept

    def _near(self, steps: Callable[[int, float], Change], seed: int, step: float) -> Moves:
        outputs = self.reference.with_floats(steps(seed, step))
        if outputs is None:  # a value on the edge of the golden's domain can only move in
            change = steps(seed, step)
            outputs = self.reference.with_floats(lambda t: torch.minimum(change(t).abs(), t.abs()).copysign_(t))
        return self._apart(outputs, self.expected)

    def _apart(self, one: Outputs | None, other: Outputs | None) -> Moves:
        if not (one and other):
            one = other = self.expected
        return {name: (flat(t) - flat(other[name])).abs() for name, t in one.items() if t.dtype != torch.bool}

    def _most(self, key: object, runs: Iterable[Moves]) -> Moves:
        def larger(most: Moves, moves: Moves) -> Moves:
            return {name: torch.maximum(most[name], _finite(move)) for name, move in moves.items()}

        def none() -> Moves:
            return {name: _finite(move) for name, move in self._apart(None, None).items()}

        return self.once(key, lambda: reduce(larger, runs, none()))

    def sensitivity(self, name: str, step: float, reduces: bool, tries: int) -> Tensor:
        """S: the RMS move of the output for a relative move of the inputs."""

        def one(seed: int) -> Moves:
            # A jump lies on one side only. It buys an elementwise op no slack, but a sum can really cross it.
            if reduces:
                return self._near(stepped, seed if seed < 4 else seed // 2 + 2, -step if seed % 2 else step)
            up, down = (self._near(stepped, seed, sign * step) for sign in (1, -1))
            return {key: move.fmin(down[key]) for key, move in up.items()}

        def total(count: int) -> Moves:
            def make() -> Moves:
                moves = total(count // 2) if count > 1 else {key: _finite(move) for key, move in one(0).items()}
                for seed in range(max(count // 2, 1), count):
                    moves = {key: moves[key].hypot(_finite(move)) for key, move in one(seed).items() if key in moves}
                return moves

            return self.once(("S", step, reduces, count), make)

        return total(tries)[name] / (step * math.sqrt(tries))

    def reach(self, name: str, step: float, tries: int) -> Tensor:
        """R: the furthest move for real steps of this size, where S would only extrapolate."""
        kinds = (stepped_by_value, stepped)
        runs = (self._near(kinds[seed // 2 % 2], seed // 2, step * (-1) ** seed) for seed in range(tries))
        return self._most(("R", step, tries), runs)[name]

    def golden_error(self, name: str, dtype: torch.dtype, tries: int) -> Tensor:
        """B: the golden's own worst error in `dtype`, here and nearby."""

        def error(seed: int) -> Moves:
            step, run = stepped(seed, SHIFTS[seed]), self.reference
            values = run.changed(lambda t: step(t).to(dtype))
            return self._apart(run.attempt(values, dtype), run.attempt(values, torch.float64))

        return self._most(("B", dtype, tries), map(error, range(tries)))[name]

    def jittered(self, size: float, kept: int, tries: int) -> Iterator[Outputs]:
        """The golden with its intermediate results moved as rounding would move them."""
        for seed in range(tries if self.reference.precision else 0):
            visit = jitter(self.rounding(), size * (-1) ** seed, kept, seed // 2)
            yield self.reference.attempt(self.reference.values, torch.float64, visit) or self.expected

    def jitter_move(self, name: str, size: float, kept: int, tries: int) -> Tensor:
        """J: the furthest move under that jitter."""
        runs = (self._apart(outputs, self.expected) for outputs in self.jittered(size, kept, tries))
        return self._most(("J", size, kept, tries), runs)[name]

    def at(self, dtype: torch.dtype) -> Outputs | None:
        """The golden with all floats in `dtype`."""
        run = self.reference
        return self.once(dtype, lambda: run.attempt(run.values, dtype) if run.precision else None)


def _finite(move: Tensor) -> Tensor:
    return move.nan_to_num_(0.0, 0.0) if move.is_floating_point() else move.double()
