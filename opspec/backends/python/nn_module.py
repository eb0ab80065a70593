"""Kernels and goldens that are `torch.nn.Module`s, and the weights that they share."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from opspec.backends.protocol import Call
from opspec.backends.python import source_of
from opspec.backends.python.caller import Caller, evaluated
from opspec.expr import importer
from opspec.expr.runtime import torch_dtype
from opspec.tensors import at_precision, inexact
from opspec.verdict import skip, stop

_STATISTICS = ("running_mean", "running_var")


def is_module(found: object) -> bool:
    return isinstance(found, torch.nn.Module) or (isinstance(found, type) and issubclass(found, torch.nn.Module))


@dataclass
class Training:
    """The launch of a module in training mode."""

    module: torch.nn.Module
    launch: Callable[[], Any]

    def __call__(self) -> Any:
        return self.launch()

    def buffers(self) -> dict[str, torch.Tensor]:
        """Asked of the module, since it may replace a buffer as well as update it."""
        learned = dict(self.module.named_parameters(remove_duplicate=False))
        return {name: t for name, t in _state(self.module).items() if name not in learned}


class ModuleKernel:
    def __init__(self, maker: Any, caller: Caller) -> None:
        self.maker, self.caller, self.traced = maker, caller, caller.traced
        self.callables = (maker,)
        self.init = source_of(caller.form.options.get("init", ""))

    def weights(self, call: Call) -> dict[str, torch.Tensor]:
        module = self._build(call)
        if not isinstance(module, torch.nn.Module):
            return {}
        learned = dict(module.named_parameters(remove_duplicate=False))
        weights: dict[int, torch.Tensor] = {}  # by identity, so that tied weights stay tied
        state = _state(module)
        for name, value in state.items():
            varies = name in learned or name.endswith(_STATISTICS)
            weights.setdefault(id(value), _varied(value.detach()) if varies else value.detach())
        return {name: weights[id(value)] for name, value in state.items()}

    def bind(self, call: Call) -> Callable[[], Any]:
        # A new module each time: one may rightly keep what it derived from its weights.
        state = torch.get_rng_state()
        module = self._build(call)
        torch.set_rng_state(state)  # drawing its first weights does not make a golden random
        if isinstance(module, torch.nn.Module):
            # A golden may be given wider inputs than the case's, and the tables that it keeps must follow.
            dtypes = [x.dtype for x in call.inputs.values() if isinstance(x, torch.Tensor) and x.is_floating_point()]
            if dtypes and dtypes[0].itemsize > torch_dtype(call.dtype).itemsize:
                cast_module(module, dtypes[0])
            module.requires_grad_(False)
            if call.weights:
                self._give(module, call.weights)
            if call.scope.get("__training"):
                if self.caller.form.options.get("compile") == "jit":
                    raise skip("tracing calls a module once more, which would update its buffers twice")
                return Training(module.train(), self.caller.bind(module, call))
        return self.caller.bind(module, call)

    def _build(self, call: Call) -> Any:
        importer.enter(self.caller.roots)
        args, keywords = evaluated(self.init, call.scope)
        made = isinstance(self.maker, torch.nn.Module)
        module = copy.deepcopy(self.maker) if made else self.maker(*args, **keywords)
        if not isinstance(module, torch.nn.Module):
            return module
        if inexact(dtype := torch_dtype(call.dtype)):
            cast_module(module, dtype)
        return module.to(call.device).eval()

    def _give(self, module: torch.nn.Module, weights: Mapping[str, torch.Tensor]) -> None:
        own = _state(module)
        learned = dict(module.named_parameters(remove_duplicate=False))
        wrong = [
            name for name in own if (own[name].shape != weights[name].shape if name in weights else name in learned)
        ]
        if wrong:
            message = f"{self.caller.form.target} cannot take the golden's weights: '{wrong[0]}' has no match"
            raise stop("load", f"{message}\nits own: {_listed(own)}\nthe golden's: {_listed(weights)}", message)
        for name in own.keys() & weights.keys():
            path, _, leaf = name.rpartition(".")
            owner = module.get_submodule(path)
            # Not load_state_dict, which would cut the weights off from their gradients.
            slots: dict[str, Any] = owner._parameters if name in learned else owner._buffers
            slots[leaf] = weights[name] if name in learned else weights[name].detach()


def cast_module(module: torch.nn.Module, dtype: torch.dtype) -> None:
    """`module.to` would drop the imaginary part of a complex table."""
    module._apply(
        lambda t: t.to(dtype if dtype.is_complex else at_precision(t.dtype, dtype)) if inexact(t.dtype) else t
    )


def _state(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: value for name, value in module.state_dict(keep_vars=True).items() if isinstance(value, torch.Tensor)}


def _varied(weight: torch.Tensor) -> torch.Tensor:
    """Norms start with ones and zeros, which a kernel that ignores its weights would pass."""
    if not weight.is_floating_point() or not weight.numel():
        return weight
    first = weight.flatten()[0].item()
    if not bool((weight == first).all()):
        return weight
    noise = torch.rand(weight.shape) - 0.5
    return (first * (1 + noise) if first else noise).to(weight)


def _listed(weights: Mapping[str, torch.Tensor]) -> str:
    return ", ".join(f"{name} {list(value.shape)}" for name, value in weights.items())
