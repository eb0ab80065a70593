"""A kernel library may put itself in the place of torch's own ops. A golden that uses one would then be the kernel."""

from __future__ import annotations

from functools import lru_cache

import torch.library

from opspec.execute.errors import verdict_from_exception
from opspec.oracle.op_traits import operations_of
from opspec.oracle.reference import Reference

_REGISTERED = torch.library._impls  # each as "namespace/op.overload/dispatch key"
_TORCHS_OWN = frozenset(_REGISTERED)
_COMPUTING = ("CPU", "CUDA", "XPU", "MPS", "PrivateUse1", "Autograd", "Composite")


@lru_cache(1)
def _replaced(count: int) -> frozenset[str]:
    added = (entry.split("/") for entry in _REGISTERED - _TORCHS_OWN)
    return frozenset(op.partition(".")[0] for space, op, key in added if space == "aten" and key.startswith(_COMPUTING))


def replaced_in(reference: Reference) -> str | None:
    """An op of the golden that is torch's no longer."""
    if not (replaced := _replaced(len(_REGISTERED))):
        return None
    try:
        return min(replaced & operations_of(reference), default=None)
    except Exception as error:  # lack of memory, which cuts the list short
        raise verdict_from_exception(error, "golden", "the golden failed") from None
