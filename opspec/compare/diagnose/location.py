"""Where in a tensor the wrong elements lie."""

from __future__ import annotations

import math

from torch import Tensor

MAPPED = 2**26  # elements; beyond this only a tail is recognised


def _run(places: Tensor, size: int, noun: str) -> str | None:
    """Sorted places along one axis, in words, if they follow a pattern."""
    first, last, count = int(places[0]), int(places[-1]), len(places)
    if count == 1:
        return f"the last {noun}" if first == size - 1 else f"{noun} {first}"
    if last - first + 1 == count:
        if first == 0 or last == size - 1:
            return f"the {'first' if first == 0 else 'last'} {count} of {size} {noun}s"
        return f"{noun}s {first} to {last} of {size}"
    steps = places.diff()
    step = int(steps[0])
    if count > 3 and bool((steps == step).all()) and first < step and last + step >= size:
        return f"every second {noun}, from {first}" if step == 2 else f"one {noun} in {step}, from {first}"
    return None


def locate(name: str, mask: Tensor, shape: tuple[int, ...], count: int) -> tuple[str, str]:
    """The wrong part as an index expression (or just the name), and in words."""
    total = math.prod(shape)
    if count == total:
        return name, f"all {total} values" if total > 1 else "its one value"
    first = total - count
    if mask[first:].all() and (len(shape) == 1 or count > shape[-1] or count == 1):
        whole_rows = len(shape) > 1 and count % shape[-1] == 0
        rows = f": {count // shape[-1]} of {total // shape[-1]} rows" if whole_rows else ""
        return f"{name}[{first}:{total}]" if len(shape) == 1 else name, f"the last {count} of {total}{rows}"
    share = f"{count} of {total} values"
    if total > MAPPED:
        return name, share
    grid = mask.view(shape)
    nouns = [f"axis-{axis} slice" for axis in range(len(shape) - 2)] + ["row", "column"][-min(len(shape), 2) :]
    found, box = [], 1
    for axis, size in enumerate(shape):
        hit = grid.movedim(axis, 0).reshape(size, -1).any(1).nonzero()[:, 0]
        noun = nouns[axis] if len(shape) > 1 else "place"
        run = _run(hit, size, noun) if len(hit) < size else None
        box *= len(hit) if run else size
        found += [run] if run else []
    if found and count >= 0.25 * box and (box / total) ** (count - 1) < 0.01:  # or it may be chance
        return name, f"{share}, in {' and '.join(found)}"
    # Some elements of a wrong tail may be right by chance, as where relu gives 0.
    for size, noun in ((total, "places"), (shape[-1], "columns")) if count <= total / 2 else ():
        span = size - int(mask.view(-1, size).any(0).byte().argmax())
        if span <= size / 2 and (span / size) ** (count - 1) < 0.001:
            return name, f"{share}, all in the last {span} {noun}"
    return name, share
