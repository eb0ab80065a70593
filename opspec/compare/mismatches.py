"""The elements of one output that have not yet been found right."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor

from opspec.oracle.bound import Places
from opspec.oracle.spread import studied
from opspec.tensors import computable, inexact, peak, rounded, same, ulp, widened

CHUNK = 2**22  # elements handled at once, which bounds the temporaries
BLOCK = 2**16  # the same on a CPU, where temporaries that stay in the cache are several times as fast
Allowed = Callable[[Places], Tensor]


class Mismatches:
    """At first, all that differ from the golden rounded to the output's dtype."""

    def __init__(self, actual: Tensor, expected: Tensor) -> None:
        self.dtype, self.shape = actual.dtype, tuple(actual.shape)
        self.raw = actual.reshape(-1)
        self.actual, self.expected = computable(self.raw), computable(expected.reshape(-1))
        self.allowed: Allowed | None = None
        self.notes: list[str] = []
        self.unjudged = 0
        self.symptom: tuple[str, str] | None = None  # a cause and its words, where the whole tensor shows the fault
        self.worst = 0.0  # the largest finite error among those that a bound accepted
        self.size = self.actual.numel()
        self._peak = peak(self.actual) if inexact(self.dtype) else 0.0
        self.finite = math.isfinite(self._peak)  # whether all actual values are
        self.mask = torch.empty(self.size, dtype=torch.bool, device=actual.device)
        self.studied = studied(self.size)
        # Among the studied elements: those that are right, or not judged, for another reason than a small error.
        self.excused = torch.zeros_like(self.mask[self.studied])
        self.reject()
        self.differing = self.count

    def reject(self, symptom: tuple[str, str] | None = None) -> None:
        """Mark all that differ, whatever was accepted before."""
        self.symptom = symptom
        for part in self._blocks(4 * CHUNK):
            self._differs(self.expected, part, out=self.mask[part])
        self._recount()

    def _differs(self, answer: Tensor, at: Places, out: Tensor | None = None) -> Tensor:
        """To take NaN for equal to NaN costs several more passes over the elements, and most outputs hold none."""
        pair = self.actual[at], rounded(answer[at], self.dtype)
        return torch.ne(*pair, out=out) if self.finite else torch.logical_not(same(*pair), out=out)

    def mark(self, wrong: Tensor) -> None:
        """Mark these and no others, whatever their values."""
        self.mask = wrong
        self._recount()

    def _recount(self) -> None:
        self._places: Tensor | None = None
        if self.size <= CHUNK:
            self.count = int(self.mask.count_nonzero())
        else:
            self.count = int(sum(part.count_nonzero() for part in self.mask.split(4 * CHUNK)))

    def _blocks(self, on_device: int = CHUNK) -> list[slice]:
        step = BLOCK if self.mask.is_cpu else on_device
        return [slice(start, start + step) for start in range(0, self.size, step)]

    def _are_many(self) -> bool:
        """Whether picking the mismatches out would cost more than it saves."""
        return self.count > self.size // 8 or self.count > CHUNK

    def parts(self) -> list[Places]:
        """Places that together hold all mismatches. Slices hold other elements too."""
        if self._are_many():
            return [block for block in self._blocks() if self.mask[block].count_nonzero()]
        return [self.places()] if self.count else []

    def places(self) -> Tensor:
        """The first mismatches: all, if there are no more than CHUNK."""
        if self._places is None and self.count <= CHUNK and self.size < 2**31:
            self._places = self.mask.nonzero().view(-1)
        elif self._places is None:
            found = (self.mask[start : start + CHUNK].nonzero()[:, 0] + start for start in range(0, self.size, CHUNK))
            kept = islice(filter(len, found), None if self.count <= CHUNK else 1)
            self._places = torch.cat([self.mask[:0].long(), *kept])
        return self._places

    def accept(self, right: Callable[[Places], Tensor], note: str = "", excuses: bool = True) -> int:
        """Drop the mismatches for which `right(places)` holds, and count them."""
        before, marked = self.count, self.mask[self.studied].clone() if excuses else None
        if self._are_many():
            for block in self._blocks():
                self.mask[block] &= ~right(block)
            self._recount()
        elif before:
            places = self.places()
            self.mask[places] = left = ~right(places)
            self._places = places[left]
            self.count = self._places.numel()
        if marked is not None and self.count < before:
            self.excused |= marked & ~self.mask[self.studied]
        if note and self.count < before and note not in self.notes:
            self.notes.append(note)
        return before - self.count

    def set_aside(self, undecided: Tensor) -> None:
        self.unjudged += self.accept(undecided.__getitem__)

    def accept_equal(self, answer: Tensor, note: str = "") -> None:
        answer = computable(answer.reshape(-1))
        self.accept(lambda at: ~self._differs(answer, at), note)

    def accept_within(self, allowed: Allowed, answer: Tensor | None = None, note: str = "") -> None:
        """Drop those within a bound of the golden, or of another right answer."""
        right_answer = self.expected if answer is None else computable(answer.reshape(-1))
        self.allowed = allowed

        def right(at: Places) -> Tensor:
            actual, goal, slack = widened(self.actual[at]), widened(right_answer[at]), allowed(at)
            error = (actual - goal).abs()
            near = (error <= slack) & (error < math.inf)
            if answer is None:
                self.worst = max(self.worst, float(error.where(near & self.mask[at], 0).max()))
            if self.finite or actual.is_complex() or not (infinite := actual.abs() == math.inf).any():
                return near
            # An error within the bound can carry a result past the largest finite value.
            return near | (infinite & goal.isfinite() & (goal * actual.sign() + slack > torch.finfo(self.dtype).max))

        self.accept(right, note, excuses=answer is not None)

    def finite_errors(self) -> tuple[Tensor, Tensor]:
        """The first mismatches in which neither value is NaN and the golden's is finite, and their errors."""
        at = self.places()
        at = at[self.expected[at].isfinite() & ~self.actual[at].isnan()]
        return at, (widened(self.actual[at]) - widened(self.expected[at])).abs()

    def ulps(self, unaccepted: float = 0.0) -> float | None:
        """The worst error, in last places of the largest value. A cancelled element would dwarf all in its own."""
        if not inexact(self.dtype):
            return None
        worst = max(self.worst, unaccepted)
        if not worst:
            return 0.0
        values = self.expected if self.count or self.size <= CHUNK else self.actual
        largest = self._peak if values is self.actual else peak(values)
        if not math.isfinite(largest):
            largest = max(peak(values[block].abs().nan_to_num_(0, 0)) for block in self._blocks())
        place = ulp(torch.tensor(largest, dtype=torch.float64, device="cpu"), self.dtype.to_real())
        return min(worst / float(place), 1e300)
