"""Finds and replaces the tensors in lists, mappings and other objects."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from types import FunctionType, MappingProxyType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any

import torch
from torch import Tensor

from opspec.tensors import bits, inexact, is_staged

Values = Mapping[str, Any]  # by name: tensors, containers of tensors, scalars, None
_PLAIN = (dict, list, tuple)
_OPAQUE = (int, float, NoneType, str, torch.dtype, torch.Size, type, ModuleType, FunctionType, MethodType, Enum)


def _attributes(value: Any) -> Iterator[tuple[str, Any]]:
    """What an object holds. Tensors of other classes, such as quantized ones, cannot be copied into plain memory."""
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    for name, item in found.items():
        if not isinstance(item, Tensor) or (type(item) in (Tensor, torch.nn.Parameter) and not item.is_quantized):
            yield name, item


def _items(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict | MappingProxyType):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple | deque) else ()


def leaves(
    value: Any, name: str = "", objects: bool = True, seen: set[int] | None = None
) -> Iterator[tuple[str, Tensor]]:
    """The tensors in a value or a mapping of values, each with its name. `objects`: in attributes too."""
    if type(value) not in _PLAIN:
        if isinstance(value, Tensor):
            yield name, value
            return
        seen = set() if seen is None else seen
        if isinstance(value, _OPAQUE) or (objects and id(value) in seen):
            return
        seen.add(id(value))
        for key, item in _attributes(value) if objects else ():
            yield from leaves(item, f"{name}.{key}", objects, seen)
    for key, item in value.items() if type(value) is dict else _items(value):
        path = key if not name and isinstance(value, dict) else f"{name}[{key!r}]"
        if type(item) is Tensor:
            yield path, item
        else:
            yield from leaves(item, path, objects, seen)


def input_of(name: str) -> str:
    """The input that holds the leaf of this name."""
    head = name.partition("[")[0]
    return name if ":" in head else head.partition(".")[0]


def by_storage(values: Values) -> list[list[tuple[str, Tensor]]]:
    """The strided tensors among these values, with the views of one storage in one dtype together."""
    groups: dict[object, list[tuple[str, Tensor]]] = {}
    for name, t in leaves(values):
        if t.layout == torch.strided:
            groups.setdefault((t.untyped_storage().data_ptr() or name, t.dtype), []).append((name, t))
    return list(groups.values())


def mapped(change: Callable[[Tensor], Any], value: Any, copies: dict[int, Any] | None = None) -> Any:
    """The same structure and classes, with each of its `leaves` changed. An object without tensors is not copied."""
    kind = type(value)
    if kind is dict:
        return {key: change(t) if type(t) is Tensor else mapped(change, t, copies) for key, t in value.items()}
    if isinstance(value, Tensor):
        return change(value)
    if kind in _PLAIN:
        return kind(mapped(change, item, copies) for item in value)
    if isinstance(value, _OPAQUE) or not any(leaves(value)):
        return value
    copies = {} if copies is None else copies  # objects may refer to each other
    if id(value) in copies:
        return copies[id(value)]
    if kind is MappingProxyType:
        return kind(mapped(change, dict(value), copies))
    if isinstance(value, tuple):
        items = [mapped(change, item, copies) for item in value]
        made = copies[id(value)] = kind(items) if hasattr(kind, "n_fields") else tuple.__new__(kind, items)
    else:
        made = copies[id(value)] = copy.copy(value)
        if made is value:
            raise TypeError(f"a {kind.__name__} holds tensors, and cannot be copied")
        for key, item in _items(value):
            made[key] = mapped(change, item, copies)
    for key, item in _attributes(value):
        object.__setattr__(made, key, mapped(change, item, copies))
    return made


def mapped_floats(change: Callable[[Tensor], Tensor], values: Values) -> dict[str, Any]:
    changed: dict[str, Any] = mapped(lambda t: change(t) if inexact(t.dtype) else t, values)
    return changed


def differ(one: Any, other: Any) -> bool:
    """Whether the tensors in two values differ in a bit or in their layout. Their devices do not count."""
    return any(
        a.layout != torch.strided
        or (a.shape, a.stride(), a.storage_offset()) != (b.shape, b.stride(), b.storage_offset())
        or not torch.equal(bits(a), bits(b).to(a.device))
        for (_, a), (_, b) in zip(leaves(one), leaves(other), strict=False)
    )


def moved(values: Values, device: torch.device) -> Values:
    copies: Values = mapped(lambda t: t.to(device, non_blocking=is_staged(t, device)), values)
    return copies
