"""The cases that one spec allows, and how they are drawn."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from itertools import accumulate, product
from random import Random
from typing import NamedTuple

from opspec.plan import applicability
from opspec.plan.case import CaseGroup
from opspec.plan.filter import CaseFilter
from opspec.plan.grid import Grid, PlannedKernel
from opspec.plan.invented_sizes import config_values, most_elements, notable
from opspec.plan.matrix import Walk
from opspec.plan.nearest import Resizer, Wanted
from opspec.plan.selection import Selection
from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.sizes import Frame
from opspec.plan.written_sizes import elements
from opspec.spec.axes import Position
from opspec.spec.spec import Spec
from opspec.spec.variants import Variant
from opspec.variants.layouts import FAR
from opspec.verdict import Result

# How often a draw has a part of each kind. Plain cases are the cheapest, and show most faults that depend on sizes.
_SHARES = {"grad": 0.4, "values": 0.3, "layout": 0.2, "prop": 0.2}
_CLIMBING = 0.15  # the share of draws that are made near a case with a large error
# The shares of the others that are even up to the largest sizes written, and even past them. The rest favour small
# and notable sizes.
_WITHIN, _PAST = 0.65, 0.15
_CHANGED = 2.5  # free sizes in a draw, on average, once a kernel has refused one. The rest then stay as written.
_BASES = (2, 3, 5, 7, 11, 13, 17, 19)


def _halton(index: int, base: int) -> float:
    """Its points leave no gaps, so they hit any band of sizes much sooner than random ones are sure to."""
    return (index % base + _halton(index // base, base)) / base if index else 0.0


class Draw(NamedTuple):
    dtype: str  # as in ids
    row: Position
    attrs: Position
    sizes: Mapping[str, int]  # by the name of a free size
    variant: Variant


class _AtDtype:
    def __init__(self, grid: Grid, frame: Frame, case_filter: CaseFilter) -> None:
        self.walk = Walk(grid, frame, case_filter)
        self.unselected = Walk(grid, frame, CaseFilter(Selection()))  # a simpler case may lie in another shard
        self.written = self.walk.written
        own = {variant for kernel in self.walk.kernels for variant in kernel.variants}
        # `every` and `far` are made for shapes of their own.
        parts = {kind: sorted({getattr(each, kind) for each in own} - {None, "every", FAR}) for kind in _SHARES}
        self.variants: dict[Variant, float] = {}  # with their weights
        for chosen in product(*([None, *names] for names in parts.values())):
            variant = Variant(**dict(zip(parts, chosen, strict=True)))
            drawn = variant._replace(shape="fuzz")
            if any(map(case_filter.takes_variant, (variant, drawn))) and applicability.fits_dtypes(variant, frame):
                shares = (
                    share / len(parts[kind]) if getattr(variant, kind) else 1 - share for kind, share in _SHARES.items()
                )
                self.variants[drawn] = math.prod(shares)
        self._choices = list(self.variants), list(accumulate(self.variants.values()))

    def variant(self, random: Random) -> Variant:
        return random.choices(self._choices[0], cum_weights=self._choices[1])[0]

    @cached_property
    def notable(self) -> dict[str, list[int]]:
        written = self.written
        return {name: list(notable(written.reach(name), config_values(written), True)) for name in written.largest}


class Space:
    def __init__(self, spec: Spec, case_filter: CaseFilter, device: str, seed: int) -> None:
        self.spec, self.grid = spec, Grid(spec, device, case_filter.added)
        self.random = Random(f"{seed}/{self.grid.prefix}")
        frames = (frame for frame in self.grid.frames.values() if case_filter.takes_typing(frame.typing))
        at_dtypes = {frame.typing.text: _AtDtype(self.grid, frame, case_filter) for frame in frames}
        self._at = {text: at for text, at in sorted(at_dtypes.items()) if at.variants and at.written.rows}
        self._parts = {each.name: {part for variant in each.variants for part in variant} for each in self.grid.kernels}
        self._failing: dict[str, list[frozenset[str]]] = defaultdict(list)  # by kernel: parts of variants
        self.refuses = False  # a kernel has raised an exception
        self._even: Counter[bool] = Counter()  # draws, by whether they go past the written sizes
        self._shifts: dict[str, float] = defaultdict(self.random.random)
        self._worst: dict[tuple[str, str, str | None], tuple[float, Draw]] = {}

    def leave_out(self, kernel: str, variant: Variant) -> None:
        """Draw nothing more for this kernel that has all of the variant's parts."""
        self._failing[kernel].append(variant.parts - {"fuzz", "base"})

    def still_draws(self, kernel: str, variant: Variant) -> bool:
        return not any(parts <= variant.parts for parts in self._failing[kernel])

    def passed(self, draw: Draw, result: Result) -> None:
        """Errors of other kernels, dtypes or values are on another scale, so each has its own worst case."""
        key = result.kernel, draw.dtype, draw.variant.values
        if (result.ulps or 0) > self._worst.get(key, (0,))[0]:
            self._worst[key] = result.ulps or 0, draw

    def _takes(self, variant: Variant, kernel: PlannedKernel) -> bool:
        return variant.parts - {"fuzz"} <= self._parts[kernel.name] and self.still_draws(kernel.name, variant)

    def _sizes(self, at: _AtDtype, in_row: set[str]) -> dict[str, int]:
        random, written, kind = self.random, at.written, self.random.random()
        past, sizes = kind >= _WITHIN, {}
        self._even[past] += kind < _WITHIN + _PAST
        for place, name in enumerate(sorted(written.largest, key=lambda name: -written.largest[name])):
            if name not in in_row or (self.refuses and random.random() > min(_CHANGED / len(in_row), 0.8)):
                continue
            most = written.reach(name) if past else written.largest[name]
            if kind >= _WITHIN + _PAST:
                sizes[name] = (
                    random.choice(at.notable[name]) if random.random() < 0.5 else round(most ** random.random())
                )
            else:
                point = _halton(self._even[past], _BASES[place]) if place < len(_BASES) else random.random()
                sizes[name] = 1 + int((point + self._shifts[name]) % 1 * most)
        return sizes

    def _fresh(self) -> Draw:
        random = self.random
        dtype, at = random.choice(list(self._at.items()))
        row, names = random.choice(at.written.rows)
        attrs = tuple(random.randrange(len(factor)) for factor in self.spec.attrs.factors)
        return Draw(dtype, row, attrs, self._sizes(at, names), at.variant(random))

    def _near(self, draw: Draw) -> Draw:
        random, written = self.random, self._at[draw.dtype].written
        sizes = dict(draw.sizes)
        for name in random.sample(sorted(sizes), min(len(sizes), random.randint(1, 2))):
            moved = round(sizes[name] * 2 ** random.gauss(0, 0.4)) + random.randint(-2, 2)
            sizes[name] = min(max(moved, 1), written.reach(name))
        return draw._replace(sizes=sizes)

    def draw(self) -> tuple[Draw, CaseGroup] | None:
        """None if this draw gave no case that is new, allowed and selected."""
        if not self._at:
            return None
        climbs = self._worst and self.random.random() < _CLIMBING
        draw = self._near(self.random.choice(list(self._worst.values()))[1]) if climbs else self._fresh()
        return self.made(draw)

    def made(self, draw: Draw, only: str | None = None) -> tuple[Draw, CaseGroup] | None:
        """With the sizes moved to what the spec allows. `only` names the kernel whose failure is being shrunk."""
        at, grid = self._at[draw.dtype], self.grid
        kernels = [each for each in at.walk.kernels if only in (None, each.name) and self._takes(draw.variant, each)]
        if not kernels:
            return None
        editor = ShapeEditor(grid.sizes(at.walk.frame, draw.row, self.spec.attrs.row(draw.attrs)))
        resizer = Resizer(editor, partial(grid.allows, draw.variant.label, kernels), grid.numbers)
        given = {name: size for name, size in draw.sizes.items() if name in resizer.written}
        while True:
            values = resizer.nearest({name: Wanted(size, 1, at.written.reach(name)) for name, size in given.items()})
            if (sizes := resizer.at(values)) is None:
                return None
            if not given or elements(sizes) <= most_elements(at.written, deep=True):
                break
            del given[self.random.choice(sorted(given))]
        group = (at.unselected if only else at.walk).drawn(sizes, draw.variant, kernels)
        return group and (draw._replace(sizes={**resizer.written, **values}), group)
