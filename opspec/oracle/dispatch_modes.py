"""Ways to run a golden that see each of its operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from opspec.containers import leaves, mapped
from opspec.tensors import at_precision, inexact, parts

WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}
Args = tuple[Any, ...]
Intercept = Callable[[Any, Args, dict[str, Any]], Any]  # calls an operation with these arguments, in its own way


def float64s(value: Any) -> list[Tensor]:
    """The real float64 tensors in an operation's result, as views that may be changed in place."""
    found = (t for _, t in leaves(value) if t.dtype in WIDER.values() and t.layout == torch.strided)
    return [parts(t) for t in found if 0 not in t.stride() and not t.is_conj() and not t.is_neg()]


def also_written(func: Any, args: Args) -> list[int]:
    """The arguments after the first that an operation updates, as a batch norm does in training."""
    return _written(func, tuple(each if type(each) is bool else None for each in args))


@cache
def _written(func: Any, flags: tuple[bool | None, ...]) -> list[int]:
    info, names = torch._C._SchemaInfo(func._schema), [each.name for each in func._schema.arguments]
    info.add_argument_values({name: flag for name, flag in zip(names, flags, strict=False) if flag is not None})
    return [i for i in range(1, len(flags)) if info.is_mutable(names[i])]


class Mode(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # saves each worker the import of dynamo


class Listing(Mode):
    """Notes the names of the operations."""

    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.names.add(func.overloadpacket.__name__)
        return func(*args, **(kwargs or {}))


class Float64(Mode):
    """Keeps a golden in float64 through its `.float()`. A cast to a narrower type is part of the op, and stays."""

    def __init__(self, intercept: Intercept | None = None) -> None:
        super().__init__()
        self.intercept = intercept

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.is_view:
            return func(*args, **kwargs)
        if kwargs.get("dtype") in WIDER:
            kwargs = {**kwargs, "dtype": WIDER[kwargs["dtype"]]}
        if not func._schema.is_mutable and "dtype" not in kwargs:
            args = mapped(self._widened, args)
        return self._call(func, args, kwargs)

    def _call(self, func: Any, args: Args, kwargs: dict[str, Any]) -> Any:
        intercept = None if "empty" in func.__name__ else self.intercept
        return intercept(func, args, kwargs) if intercept else func(*args, **kwargs)

    def _widened(self, t: Tensor) -> Any:
        if not inexact(t.dtype) or t.dtype in WIDER.values():
            return t
        return self._call(torch.ops.aten._to_copy.default, (t,), {"dtype": at_precision(t.dtype, torch.float64)})
