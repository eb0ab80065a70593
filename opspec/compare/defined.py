"""An output's `defined`: the elements that a kernel owes. The others become zeros, in the golden's result too."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from opspec.compare.settings import declared, grouped
from opspec.containers import leaves
from opspec.expr.names import names_in
from opspec.expr.runtime import evaluate
from opspec.oom import may_be_oom
from opspec.oracle.reference import Outputs
from opspec.spec.op import Op
from opspec.tensors import computable, expands_to, inexact, name_of
from opspec.verdict import stop

Masks = Mapping[str, Tensor]
NO_MASKS: Masks = MappingProxyType({})


def masks_of(op: Op, scope: dict[str, Any], golden: Callable[[], Outputs], device: torch.device) -> Masks:
    """By the spec's name for an output, or by a tensor's own if the expression gives one for each of a list."""
    masks = {}
    for name, source in ((output.name, output.defined) for output in op.outputs if output.defined):
        if names_in(source) - scope.keys() & {"golden", "out", *(output.name for output in op.outputs)}:
            outputs = grouped(golden())
            scope = {**outputs, "golden": SimpleNamespace(**outputs), **scope}
        try:
            with device:
                value = evaluate(source, scope)
                given = dict(leaves(value, name)) if isinstance(value, list | tuple) else {}
                given = given or {name: torch.as_tensor(value)}
        except Exception as error:
            if may_be_oom(error):
                raise
            raise stop("golden", f"`defined` of {name} raised {type(error).__name__}: {error}") from None
        for key, mask in given.items():
            if inexact(mask.dtype):
                raise stop("golden", f"`defined` of {name} must give booleans, and gives {name_of(mask.dtype)}")
            masks[key.replace(".grad", "") + ".grad" * name.endswith(".grad")] = mask.to(device, torch.bool)
    return masks


def fitted(masks: Masks, outputs: Mapping[str, Tensor]) -> Masks:
    """The mask of each of these outputs that has one, in its shape."""
    found = {}
    for name, t in outputs.items():
        if (mask := masks.get(name, masks.get(declared(name)))) is not None:
            if not expands_to(mask, t.shape):
                shapes = f"{list(mask.shape)}, which does not broadcast to {list(t.shape)}"
                raise stop("golden", f"`defined` of {name} has shape {shapes}")
            found[name] = mask.expand(t.shape)
    return found


def only_defined(t: Tensor, mask: Tensor) -> Tensor:
    numbers = computable(t)
    return torch.where(mask.to(t.device), numbers, numbers.new_zeros(())).to(t.dtype)


def zeroed(outputs: Mapping[str, Tensor], masks: Masks) -> Outputs:
    return {**outputs, **{name: only_defined(outputs[name], mask) for name, mask in fitted(masks, outputs).items()}}
