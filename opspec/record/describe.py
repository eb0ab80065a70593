"""One call as data: its inputs and attrs as a spec would have them, in the catalog's names where it has the op."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from inspect import BoundArguments, Parameter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from opspec.backends.signatures import fit
from opspec.containers import leaves
from opspec.dtypes import ITEMSIZE
from opspec.record import parameters
from opspec.record.log import Call
from opspec.spec.catalog_calls import CatalogCall
from opspec.tensors import bits, computable, inexact, name_of

MAX_TENSORS, MAX_ITEMS = 8, 64  # in one list
_NO_PART_OF_THE_OP = ("out", "inplace", "_stacklevel", "memory_format")


class Target(NamedTuple):
    """A function that is watched."""

    op: str
    reference: str
    function: Callable[..., Any]  # whose signature holds
    extends: str | None = None  # a catalog op
    own: bool = False  # the program's, and not torch's


class Unfit(Exception):
    """Why no spec can hold a call. Without a text: it computes nothing."""


class Argument(NamedTuple):
    name: str
    value: Any
    positional: bool  # may be
    by_keyword: bool  # may be
    is_default: bool


def _data(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) <= MAX_ITEMS:
        return [*map(_data, value)]
    if isinstance(value, torch.dtype):
        return str(value)
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise Unfit(f"takes a {type(value).__name__} that a spec cannot hold")


def _is_default(value: Any, default: Any) -> bool:
    try:
        return bool(_data(value) == _data(default))
    except Unfit:
        return value is default


def _arguments(bound: BoundArguments) -> list[Argument]:
    found = []
    for name, each in bound.signature.parameters.items():
        value = bound.arguments.get(name, each.default)
        if each.kind is Parameter.VAR_POSITIONAL:
            items = enumerate(bound.arguments.get(name, ()))
            found += [Argument(f"{name}{at}", item, True, False, False) for at, item in items]
        elif each.kind is Parameter.VAR_KEYWORD:
            found += [Argument(key, item, False, True, False) for key, item in bound.arguments.get(name, {}).items()]
        else:
            kinds = each.kind is not Parameter.KEYWORD_ONLY, each.kind is not Parameter.POSITIONAL_ONLY
            found.append(Argument(name, value, *kinds, _is_default(value, each.default)))
    return found


def _generators(tensors: Sequence[Tensor]) -> list[bytes]:
    devices = {t.device for t in tensors if not t.is_cpu}
    getters = {each: getattr(torch.get_device_module(each), "get_rng_state", None) for each in devices}
    states = [torch.get_rng_state(), *(get(each) for each, get in getters.items() if get)]  # a plug-in may have none
    return [state.numpy().tobytes() for state in states]


def _version(t: Tensor) -> tuple[int, int]:
    """A kernel that writes through a pointer leaves autograd's count as it was, so this has a checksum too."""
    return 0 if t.is_inference() else t._version, int(bits(t.detach().resolve_neg()).sum())


class Description:
    """Begun before the call, which may change its inputs, and finished after it."""

    def __init__(
        self,
        target: Target,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        catalog: Mapping[str, CatalogCall],
        values: bool,
    ) -> None:
        self.target, self.values = target, values
        self.arrays: list[tuple[dict[str, Any], Any]] = []
        self.call: Call = {"op": target.op, "call": target.reference, "own": target.own}
        bound = parameters.bind(target.function, args, kwargs)
        arguments = [each for each in _arguments(bound) if target.own or each.name not in _NO_PART_OF_THE_OP]
        self.tensors = [t for each in arguments for _, t in leaves(each.value, objects=False)]
        if not self.tensors:
            raise Unfit
        known = catalog.get(target.extends or "")
        found = known and (self._fitted(bound, arguments, known) if target.own else None)
        self.inputs, attrs = found or self._in_order(arguments, None if target.own else known)
        self.call["inputs"] = {name: self._input(value) for name, value in self.inputs.items()}
        self.call["attrs"] = {name: _data(value) for name, value in attrs.items()}
        self.call["grad"] = torch.is_grad_enabled() and any(t.requires_grad for t in self.tensors)
        self.versions = {name: _version(t) for name, t in self.inputs.items() if isinstance(t, Tensor)}
        self.redirected = not target.own and (kwargs.get("inplace") or kwargs.get("out") is not None)
        self.declared = self._declared_writes(arguments)
        self.generators = _generators(self.tensors)

    def _in_order(self, arguments: list[Argument], known: CatalogCall | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """All up to the last tensor are inputs, since a kernel gets those by position."""
        if known and len(known.inputs) > sum(each.positional for each in arguments):
            self.call["op"], known = self.target.reference.replace(".", "_"), None
        names = known.inputs if known else ()
        needed = [at for at, each in enumerate(arguments) if any(leaves(each.value)) or not each.by_keyword]
        count = max(len(names), needed[-1] + 1)
        if not all(each.positional for each in arguments[:count]):
            raise Unfit("takes a tensor by keyword alone")
        inputs: dict[str, Any] = {}
        for at, each in enumerate(arguments[:count]):
            name = names[at] if at < len(names) else "x" if each.name in ("self", "input") else each.name.lstrip("_")
            inputs[name + "_" * (name in (*inputs, "out"))] = each.value  # `out` names a lone result
        if known:
            self.call["extends"] = self.target.extends
        shown = known.attrs if known else ()
        return inputs, {e.name: e.value for e in arguments[count:] if e.name in shown or not e.is_default}

    def _fitted(
        self, bound: BoundArguments, arguments: list[Argument], known: CatalogCall
    ) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """The program's own function as the catalog's op, if that accounts for every argument."""
        found = fit(bound.signature, known.inputs, known.attrs)
        if found.lacks or found.needs or not all(each.is_default or each.name in found.gets for each in arguments):
            return None
        given = {found.gets[each.name]: each.value for each in arguments if each.name in found.gets}
        given.setdefault("normalized_shape", self.tensors[0].shape[-1:])
        if not given.keys() >= {*known.inputs, *known.attrs}:
            return None
        self.call |= {"extends": self.target.extends, "args": None if found.plain else found.args}
        return {name: given[name] for name in known.inputs}, {name: given[name] for name in known.attrs}

    def _declared_writes(self, arguments: list[Argument]) -> list[Any]:
        """The tensors that the op says it writes, though this call may leave their values as they were."""
        if not self.target.own:
            return [arguments[0].value] if re.search(r"[^_]_$", self.target.reference) else []
        is_op = isinstance(self.target.function, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
        schemas = [each._schema for each in parameters.overloads_of(self.target.function)] if is_op else []
        names = {each.name for s in schemas for each in s.arguments if each.alias_info and each.alias_info.is_write}
        return [each.value for each in arguments if each.name in names or (each.name == "input" and "self" in names)]

    def _input(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Tensor):
            return self._tensor(value)
        if isinstance(value, list | tuple) and value and all(isinstance(item, Tensor) for item in value):
            if len(value) > MAX_TENSORS:
                raise Unfit(f"takes a list of more than {MAX_TENSORS} tensors")
            return {"list": [*map(self._tensor, value)]}
        return {"value": _data(value)}

    def _tensor(self, t: Tensor) -> dict[str, Any]:
        plain = type(t) in (Tensor, torch.nn.Parameter) and t.layout == torch.strided and not (t.is_meta or t.is_nested)
        if not plain or name_of(t.dtype) not in ITEMSIZE:
            raise Unfit("takes a tensor that is not a plain, dense one")
        found: dict[str, Any] = {"shape": [*t.shape], "dtype": name_of(t.dtype)}
        found["strides"] = None if t.is_contiguous() else [*t.stride()]
        data = computable(t.detach())
        if self.values:
            self.arrays.append((found, (data.float() if t.dtype == torch.bfloat16 else data).numpy(force=True).copy()))
        elif t.is_floating_point():
            found["positive"] = not self.call.get("extends") and bool((data >= 0).all())
        elif not inexact(t.dtype) and t.dtype != torch.bool:
            low, high = map(int, data.aminmax()) if t.numel() else (0, 0)
            # One negative value among indices marks padding, and those between it and zero are not valid.
            found["range"] = [0 if low < 0 <= high and bool(((data >= 0) | (data == low)).all()) else low, high]
        return found

    def finished(self, result: Any, folder: Path, number: int) -> Call:
        if _generators(self.tensors) != self.generators:
            raise Unfit("draws random numbers")
        changed = [name for name, version in self.versions.items() if _version(self.inputs[name]) != version]
        writes = [name for name, t in self.inputs.items() if name in changed or any(t is w for w in self.declared)]
        storages = {t.untyped_storage()._cdata for t in self.tensors}
        results = [t for _, t in leaves(result, objects=False) if t.untyped_storage()._cdata not in storages]
        if self.redirected:  # the spec calls it without `out` and `inplace`
            writes, results = [], [t for _, t in leaves(result, objects=False)]
        if not (results or writes):
            raise Unfit
        for at, (tensor, array) in enumerate(self.arrays):
            tensor["file"] = f"{number}-{at}.npy"
            np.save(folder / tensor["file"], array)
        grad = self.call["grad"] and any(t.requires_grad for t in results)
        return {**self.call, "grad": grad, "writes": writes, "results": len(results)}
