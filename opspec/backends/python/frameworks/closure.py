"""Splits a call into its tensors and a function of those tensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch

Args = tuple[Any, ...]
Keywords = dict[str, Any]
Run = Callable[[Callable[..., Any], Args, Keywords], Any]  # calls a function, through a framework or a compiler


def replaced(tree: Any, chosen: Callable[[Any], bool], change: Callable[[Any], Any]) -> Any:
    """Unlike `containers.mapped`, it finds any kind of value, also in the named tuples that frameworks return."""
    if chosen(tree):
        return change(tree)
    if isinstance(tree, dict):
        return {key: replaced(value, chosen, change) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        items = [replaced(item, chosen, change) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    return tree


def selected(tree: Any, chosen: Callable[[Any], bool]) -> list[Any]:
    found: list[Any] = []
    replaced(tree, chosen, found.append)
    return found


class _Slot(NamedTuple):
    place: int


class Closure(NamedTuple):
    """A call with all but its tensors filled in, as compilers and differentiation need it."""

    function: Callable[..., Any]
    template: Any

    @classmethod
    def of(cls, function: Callable[..., Any], args: Any, keywords: Any) -> tuple[Closure, list[torch.Tensor]]:
        tensors: list[torch.Tensor] = []

        def slot(tensor: torch.Tensor) -> _Slot:
            tensors.append(tensor)
            return _Slot(len(tensors) - 1)

        return cls(function, replaced((args, keywords), torch.is_tensor, slot)), tensors

    @property
    def key(self) -> Hashable:
        """Equal for calls that one compilation serves."""
        return self.function, repr(self.template)

    def run(self, *arrays: Any) -> Any:
        args, keywords = replaced(self.template, lambda value: type(value) is _Slot, lambda slot: arrays[slot.place])
        return self.function(*args, **keywords)
