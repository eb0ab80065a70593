"""Tensors inside lists, tuples and mappings."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch


def replaced(tree: Any, chosen: Callable[[Any], bool], change: Callable[[Any], Any]) -> Any:
    if chosen(tree):
        return change(tree)
    if isinstance(tree, dict):
        return {key: replaced(value, chosen, change) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        items = [replaced(item, chosen, change) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    return tree


def leaves(tree: Any, chosen: Callable[[Any], bool]) -> list[Any]:
    found: list[Any] = []
    replaced(tree, chosen, found.append)
    return found


class _Slot(NamedTuple):
    place: int


class Pure(NamedTuple):
    """A call with all but its tensors filled in, which is what compilers and differentiation want."""

    function: Callable[..., Any]
    template: Any

    @classmethod
    def of(cls, function: Callable[..., Any], args: Any, keywords: Any) -> tuple[Pure, list[torch.Tensor]]:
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
