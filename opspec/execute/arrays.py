"""NumPy arrays inside an input, as in a tuple. They are no tensors, so the arena does not copy or watch them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from opspec.containers import Values
from opspec.verdict import stop

_PLAIN = {Tensor, int, float}


def _arrays(value: Any) -> list[np.ndarray[Any, Any]]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, np.ndarray)]


def with_own_arrays(values: Values) -> Values:
    """The very same mapping, if it holds none."""
    if {*map(type, values.values())} <= _PLAIN:
        return values
    holders = [name for name, value in values.items() if type(value) is not Tensor and _arrays(value)]
    return (
        {**values, **{name: tree_map_only(np.ndarray, np.copy, values[name]) for name in holders}}
        if holders
        else values
    )


def as_shared_tensors(value: Any) -> Any:
    return tree_map_only(np.ndarray, torch.from_numpy, value)


def check_arrays(given: Values, originals: Values, writable: Collection[str]) -> None:
    for name in (name for name, value in given.items() if type(value) is not Tensor and name not in writable):
        for now, before in zip(_arrays(given[name]), _arrays(originals[name]), strict=False):
            if (now.shape, now.tobytes()) != (before.shape, before.tobytes()):
                advice = "if it may, give that input `scratch: true`"
                raise stop("mutated", f"the kernel changed a NumPy array in its input {name}; {advice}", name)
