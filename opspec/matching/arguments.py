"""The arguments of one call, as the inputs of a spec, and those inputs as arguments again."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from opspec.containers import input_of, leaves, mapped
from opspec.expr.runtime import BUILT_IN
from opspec.spec.errors import unknown
from opspec.spec.validate import CONTEXT
from opspec.tensors import CPU

_RESERVED = frozenset({*BUILT_IN, *CONTEXT, "variant", "kernel"})
_OUTPUT = re.compile(r"out\d*")  # an input of such a name would be taken for a result
Inputs = Mapping[str, Tensor]


def _parameters(function: Callable[..., Any]) -> list[str]:
    with suppress(TypeError, ValueError):  # built-in functions have no signature
        found = inspect.signature(function.forward if isinstance(function, torch.nn.Module) else function).parameters
        return [name for name, each in found.items() if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return []


def _is_plain(t: Tensor) -> bool:
    """Whether a copy in guarded memory can stand for it."""
    return type(t) in (Tensor, torch.nn.Parameter) and t.layout == torch.strided and not (t.is_quantized or t.is_nested)


def _state(function: object) -> dict[str, Tensor]:
    if not isinstance(function, torch.nn.Module):
        return {}
    return {**dict(function.named_parameters()), **dict(function.named_buffers())}


def _are_equal(one: Tensor, other: Tensor) -> bool:
    return _is_plain(one) and (one.dtype, one.device) == (other.dtype, other.device) and torch.equal(one, other)


class Arguments:
    """Each plain tensor on the call's device is an input. So is each parameter of a golden that is a module."""

    def __init__(
        self, kernel: Callable[..., Any], golden: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        self.kernel, self.golden = kernel, golden
        named = max(_parameters(kernel)[: len(args)], _parameters(golden)[: len(args)], key=len)
        self.positional = [*named, *(f"arg{at}" for at in range(len(named), len(args)))]
        if repeated := kwargs.keys() & self.positional:
            raise TypeError(f"{min(repeated)!r} is given both by position and by keyword")
        self.values = {**dict(zip(self.positional, args, strict=True)), **kwargs}
        self.generators = [each for each in self.values.values() if isinstance(each, torch.Generator)]
        found = [(path, t) for path, t in leaves(self.values) if _is_plain(t)]
        self.device = next((t.device for _, t in found if t.device != CPU), CPU)
        self.tensors: dict[str, Tensor] = {}  # by input
        self.owners: dict[str, list[str]] = {name: [] for name in self.values}  # argument -> its inputs
        self._names: dict[int, str] = {}  # by identity, so that a tensor which is passed twice stays one
        for path, t in found:
            if t.device == self.device:
                self.owners[input_of(path)].append(self._add(path, t))
        of_kernel = _state(kernel)
        learned = dict(golden.named_parameters()) if isinstance(golden, torch.nn.Module) else {}
        self.weights = {
            key: self._add(key, t) for key, t in learned.items() if _is_plain(t) and t.device == self.device
        }
        # The kernel gets those that it has too, so that their gradients can be compared.
        self.shared = {
            key: name
            for key, name in self.weights.items()
            if key in of_kernel and _are_equal(of_kernel[key], learned[key])
        }

    def _add(self, path: str, t: Tensor) -> str:
        if id(t) not in self._names:
            name = re.sub(r"\W+", "_", path, flags=re.ASCII).strip("_")
            name = name if name.isidentifier() else f"t{name}"
            while name in self.tensors or name in _RESERVED or keyword.iskeyword(name) or _OUTPUT.fullmatch(name):
                name += "_"
            self._names[id(t)], self.tensors[name] = name, t
        return self._names[id(t)]

    def inputs_of(self, argument: str | int) -> list[str]:
        """Those of the argument with this name or position."""
        if isinstance(argument, int):
            if not 0 <= argument < len(self.positional):
                raise ValueError(f"there is no argument at position {argument}")
            argument = self.positional[argument]
        if argument not in self.owners:
            raise ValueError(unknown("argument", argument, self.owners))
        if not self.owners[argument]:
            raise ValueError(f"the argument {argument!r} holds no tensor")
        return self.owners[argument]

    def call(self, inputs: Inputs, golden: bool) -> Any:
        """The golden or the kernel on these inputs. Any other tensor that it could change is copied."""

        def replaced(t: Tensor) -> Tensor:
            return inputs[self._names[id(t)]] if id(t) in self._names else t.detach().clone()

        values = mapped(replaced, self.values)
        args = tuple(values.pop(name) for name in self.positional)
        function, weights = (self.golden, self.weights) if golden else (self.kernel, self.shared)
        if not (isinstance(function, torch.nn.Module) and (own := _state(function))):
            return function(*args, **values)
        state = {key: inputs[weights[key]] if key in weights else t.detach().clone() for key, t in own.items()}
        return torch.func.functional_call(function, state, args, values)
