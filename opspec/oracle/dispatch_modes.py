"""Ways to run a golden that see each of its operations."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from opspec.oracle.noise import Noise
from opspec.tensors import bits, inexact, leaves, mapped, parts, widened

WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}
Visitor = Callable[[Any, Tensor], None]  # an operation, and a float64 result that may be changed in place


@cache
def _makes_values(operation: Any) -> bool:
    return not operation.is_view and "empty" not in operation.__name__


class _Mode(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # saves each worker the import of dynamo


class Listing(_Mode):
    """Notes the names of the operations."""

    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.names.add(func.overloadpacket.__name__)
        return func(*args, **(kwargs or {}))


class Float64(_Mode):
    """Keeps a golden in float64 through its `.float()`. A cast to a narrower type is part of the op, and stays."""

    def __init__(self, visit: Visitor | None = None) -> None:
        super().__init__()
        self.visit = visit

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.is_view:
            return func(*args, **kwargs)
        if kwargs.get("dtype") in WIDER:
            kwargs = {**kwargs, "dtype": WIDER[kwargs["dtype"]]}
        if not func._schema.is_mutable and "dtype" not in kwargs:
            args = mapped(lambda t: widened(t) if inexact(t.dtype) else t, args)
        result = func(*args, **kwargs)
        if self.visit and _makes_values(func):
            for _, t in leaves(result):
                if t.dtype in WIDER.values() and t.layout == torch.strided and 0 not in t.stride():
                    self.visit(func, parts(t))
        return result


def low_bits(t: Tensor, kept: int) -> Tensor:
    """What each float64 holds beyond its first `kept` significant bits."""
    return (bits(t) & (1 << 53 - kept) - 1).masked_fill_(parts(t).isnan(), 0)


def shorten(t: Tensor, kept: int) -> bool:
    """Cut float64 values to `kept` significant bits, in place, and say whether any was longer."""
    excess = low_bits(t, kept)
    if not excess.any():
        return False
    bits(t).sub_(excess)
    return True


def jitter(rounding: Collection[Any], size: float, kept: int, seed: int) -> Visitor:
    """Moves what the `rounding` operations give by a relative `size`, or less. Values of `kept` bits stay."""
    noise = Noise(seed)

    def visit(operation: Any, t: Tensor) -> None:
        if operation in rounding:
            steps = noise.like(t) * (size / 1.5)
            t.mul_((steps.masked_fill_(low_bits(t, kept) == 0, 0) if kept else steps).add_(1))

    return visit
