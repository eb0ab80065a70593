"""The spec of one call. Its `base` case is the call itself, and its variants change only what is safe to change."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from torch import Tensor

from opspec.matching.arguments import Arguments
from opspec.tensors import computable, inexact, name_of

Settings = Mapping[str, Mapping[str, Any]]  # by input


def _kept(arguments: Arguments, settings: Settings) -> set[str]:
    """The inputs that keep their values. Beside floats, integers are indices and lengths, which must stay valid."""
    tensors = arguments.tensors
    floats = any(inexact(t.dtype) for t in tensors.values())
    kept = {name for name, t in tensors.items() if floats and not inexact(t.dtype)} | {*arguments.weights.values()}
    return {name for name in tensors if not settings.get(name, {}).get("vary", name not in kept)}


def _numbers(value: Any) -> list[int]:
    if isinstance(value, list | tuple):
        return [number for item in value for number in _numbers(item)]
    return [value] if type(value) is int else []


def _symbols(arguments: Arguments, kept: Collection[str]) -> dict[int, str]:
    """The sizes that a variant may change. Equal sizes change together."""
    tensors = arguments.tensors
    if any(not inexact(tensors[name].dtype) for name in kept):  # an index may point into any axis
        return {}
    numbers = {number for number in _numbers([*arguments.values.values()]) if number > 1}
    fixed = {0, 1, *numbers}
    for name, t in tensors.items():
        if name in kept or t.numel() in numbers:
            fixed.update(t.shape)
    sizes = dict.fromkeys(size for t in tensors.values() for size in t.shape if size not in fixed)
    return {size: f"SIZE{at}" for at, size in enumerate(sizes)}


def _spread(t: Tensor) -> dict[str, Any]:
    """Data that is never negative, as a variance is, is drawn so too."""
    if not (t.is_floating_point() and t.numel()):
        return {}
    low, high = map(float, computable(t.detach()).aminmax())
    return {"values": {"uniform": [low, high]}} if 0 <= low < high < 1e30 else {}


def spec_of(
    arguments: Arguments, given: str, variants: Sequence[str], writes: Sequence[str], settings: Settings
) -> dict[str, Any]:
    """`given` is an expression for `current.kept`."""
    tensors, kept = arguments.tensors, _kept(arguments, settings)
    symbols = _symbols(arguments, kept)
    shapes = {t.shape for t in tensors.values()}
    # Inputs of one shape have none of their own, so that `scalar` and `broadcast` apply.
    common = len(shapes) == 1 and not kept and all(size in symbols or size == 1 for size in min(shapes))
    unshared = {*arguments.weights.values()} - {*arguments.shared.values()}
    inputs = {}
    for name, t in tensors.items():
        own: dict[str, Any] = {} if common else {"shape": [symbols.get(size, size) for size in t.shape]}
        # A module's weights keep their layout too.
        source = f"{given}({name!r}, {None if name in arguments.weights.values() else name})"
        own |= {"vary": False, "values": {"python": source}} if name in kept else _spread(t)
        # Layouts that overlap cannot be written to.
        own |= {"scratch": True} if name in writes else {"grad": False} if name in unshared else {}
        inputs[name] = {**own, **settings.get(name, {})}
    dtypes = {name: name_of(t.dtype) for name, t in tensors.items()}
    dtype = Counter([each for name, each in dtypes.items() if inexact(tensors[name].dtype)] or dtypes.values())
    main = dtype.most_common(1)[0][0]
    numbers = [x for x in arguments.values.values() if type(x) in (int, float) and abs(x) < 1e300 and math.isfinite(x)]
    return {
        "inputs": {
            name: own if dtypes[name] == main else {**own, "dtype": dtypes[name]} for name, own in inputs.items()
        },
        "shapes": [list(min(shapes))]
        if common
        else [{name: size for size, name in symbols.items()}]
        if symbols
        else None,
        "dtypes": [main],
        "attrs": [{f"NUMBER{at}": number for at, number in enumerate(numbers)}],  # `special` plants values beside them
        "variants": list(variants),
    }
