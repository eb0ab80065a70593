"""The shapes of `sizes`, `many` and `every`, which are made for a spec as a whole and not for each of its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, islice
from typing import NamedTuple

from opspec.dtypes import ITEMSIZE
from opspec.plan import ids
from opspec.plan.nearest import Resizer, Wanted
from opspec.plan.sizes import Sizes
from opspec.plan.written_sizes import StartingRows, WrittenSizes, elements

# The first is more than 8 programs for each multiprocessor of today's GPUs. The second is past CUDA's limit for a
# grid's later axes, and past 16 bits. Both are prime, so that they leave a tail.
MANY = (1223, 65539)
_MANY_ELEMENTS = 2**19  # of the largest input; the other sizes are cut to come near this
_TOO_MANY_ELEMENTS = 2**24
_CHEAP = 2**15  # elements; up to here a case costs much the same whatever its size
_STARTING_ROWS = 4
_PAIRED = 4  # the largest free sizes are varied against each other
_CONFIG_VALUES = 16


class Target(NamedTuple):
    """Values for one or more free sizes. The others stay as they are in a written row."""

    wanted: Mapping[str, Wanted]
    deep: bool  # only `--deep` has it

    @property
    def text(self) -> str:
        return ",".join(f"{name}={each.size}" for name, each in self.wanted.items())


def notable(most: int, config: tuple[int, ...], deep: bool) -> dict[int, int]:
    """The sizes up to `most` at which kernels go wrong. Each with the side, -1, 0 or 1, that a stand-in must be on."""
    powers = [2**exponent for exponent in range(most.bit_length() + 1)]
    edges = [*powers, *config, *(3 * power for power in powers if deep)]
    found = {edge + side: side for edge in edges for side in (-1, 1)}
    found |= dict.fromkeys(
        [*edges, *(factor * power for factor in ((3, 5, 7) if deep else (3,)) for power in powers)], 0
    )
    found |= dict.fromkeys(range(1, 18 if deep else 10), 0)
    return {size: found[size] for size in sorted(found) if 0 < size <= most}


def config_values(written: WrittenSizes) -> tuple[int, ...]:
    return tuple(sorted(written.grid.config_numbers, reverse=True)[:_CONFIG_VALUES])


def _alone(written: WrittenSizes, deep: bool) -> Iterator[Target]:
    for name, largest in written.largest.items():
        most = written.reach(name) if deep else largest
        for size, side in notable(most, config_values(written), deep).items():
            if size not in written.values[name]:
                wanted = Wanted(size, size if side > 0 else 1, size if side < 0 else most)
                yield Target({name: wanted}, deep)


def _together(written: WrittenSizes, deep: bool) -> Iterator[Target]:
    most = {name: written.reach(name) if deep else largest for name, largest in written.largest.items()}

    def target(values: Mapping[str, int]) -> Target:
        return Target({name: Wanted(min(size, most[name]), 1, most[name]) for name, size in values.items()}, deep)

    kinds = sorted({tuple(sorted(names & most.keys())) for _, names in written.rows})
    for names in (names for names in kinds if len(names) > 1):
        for size in (1, 3):
            yield target(dict.fromkeys(names, size))
        # Every size is odd, and so is each tensor's number of elements.
        yield target({name: min(most[name] - 1 | 1, 7 + 2 * place) for place, name in enumerate(names)})
        for a, b in combinations(sorted(names, key=lambda name: -written.largest[name])[:_PAIRED], 2):
            yield target(dict.fromkeys((a, b), min(most[a], most[b], 37)))
            for above, below in ((a, b), (b, a)):
                size = min(most[above], 100)
                yield target({above: size, below: max(size // 5, 2 if size > 2 else 1)})


def targets(written: WrittenSizes, deep: bool) -> list[Target]:
    """Those of `sizes`. With `deep` there are more, and the same ones too."""
    modes = (False, True) if deep else (False,)
    found = [target for mode in modes for make in (_alone, _together) for target in make(written, mode)]
    first: dict[object, Target] = {}
    for target in found:
        first.setdefault(tuple(target.wanted.items()), target)
    return list(first.values())


def most_elements(written: WrittenSizes, deep: bool) -> int:
    """Of a case's inputs together."""
    return max(2 * written.most_elements, 2**20) if deep else max(written.most_elements, 2**16)


def shape_for(target: Target, rows: StartingRows) -> Sizes | None:
    """The written rows take turns, since each may reach other code. Cheap ones come first."""
    written, exact = rows.written, {name: each.size for name, each in target.wanted.items()}

    def most(resizer: Resizer, name: str) -> int:
        return written.reach(name) if target.deep else written.largest_beside[resizer.editor.fixed_numbers][name]

    def nearest(resizer: Resizer) -> dict[str, int]:
        wanted = target.wanted.items()
        return resizer.nearest({name: each._replace(most=min(each.most, most(resizer, name))) for name, each in wanted})

    roomy = (each for each in rows.having(exact) if all(size <= most(each, name) for name, size in exact.items()))
    resizers = list(islice(roomy, _STARTING_ROWS))
    found = [(resizer, sizes) for resizer in resizers if (sizes := resizer.at(exact)) is not None]
    if not found:
        near = ((resizer, resizer.at(nearest(resizer))) for resizer in resizers)
        found = [(resizer, sizes) for resizer, sizes in near if sizes is not None]
    found = [(resizer, sizes) for resizer, sizes in found if sizes.text not in written.texts]

    def rank(each: tuple[Resizer, Sizes]) -> tuple[int, bool, int]:
        resizer, sizes = each
        hides_strides = any(size == 1 for name, size in resizer.written.items() if name not in exact)
        return max(elements(sizes), _CHEAP), hides_strides, ids.scattered(f"{sizes.frame.typing.text}/{sizes.text}")

    best = min(found, key=rank)[1] if found else None
    return best if best is not None and elements(best) <= most_elements(written, target.deep) else None


def _grown(resizer: Resizer, name: str, size: int) -> Sizes | None:
    """With one free size at `size` or a little more. The others are halved, largest first, while the row is large."""
    values = resizer.nearest({name: Wanted(size, size, 2 * size)})
    others = {other: written for other, written in resizer.written.items() if other != name}
    for other in () if values else sorted(others):  # a rule on the number of elements may need them small at once
        values = resizer.nearest({other: Wanted(2, 1, others[other])}, values)
    values = resizer.nearest({name: Wanted(size, size, 2 * size)}, values)
    while name in values and (sizes := resizer.at(values)) is not None:
        now = {other: values.get(other, written) for other, written in others.items()}
        largest = max(sorted(now), key=now.__getitem__, default=None)
        if largest is None or now[largest] <= 2 or sizes.largest_input() <= _MANY_ELEMENTS:
            return sizes if sizes.largest_input() <= _TOO_MANY_ELEMENTS else None
        values = resizer.nearest({largest: Wanted(max(now[largest] // 2, 2), 1, now[largest] - 1)}, values)
        if values.get(largest, others[largest]) == now[largest]:
            del others[largest]
    return None


def _many(rows: StartingRows) -> Iterator[Sizes]:
    for name in rows.written.largest:
        for size in (size for size in MANY if size > rows.written.largest[name]):
            grown = (_grown(resizer, name, size) for resizer in islice(rows.having([name]), _STARTING_ROWS))
            yield from islice((sizes for sizes in grown if sizes is not None), 1)


def _every(rows: StartingRows) -> Iterator[Sizes]:
    """The smallest written row that has room for every value, or else a large one, grown along its first axis."""
    frame = rows.written.frame
    count = 256 ** ITEMSIZE[frame.typing.dtypes[frame.inputs[0]]]
    yield from (each.editor.sizes for each in rows.having() if elements(each.editor.sizes) >= count)
    for resizer in islice(rows.having(largest_first=True), _STARTING_ROWS):
        for name, written in resizer.written.items():
            size = -(-count * written // elements(resizer.editor.sizes))
            sizes = resizer.at(resizer.nearest({name: Wanted(size, size, 2 * size)}))
            if sizes is not None and count <= elements(sizes) <= _TOO_MANY_ELEMENTS:
                yield sizes


FOR_ALL_ATTRS: dict[str, Callable[[StartingRows], Iterator[Sizes]]] = {
    "many": _many,
    "every": lambda rows: islice(_every(rows), 1),
}
