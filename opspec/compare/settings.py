"""Which of a spec's settings apply to an output."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from opspec.expr.names import names_in
from opspec.spec.op import Output, Tolerance, Tolerances
from opspec.tensors import inexact, name_of

Settings = Mapping[str, Output]


def declared(name: str) -> str:
    """The name under which a spec gives settings: `xs` for `xs[0]`, and `xs.grad` for `xs[0].grad`."""
    return re.sub(r"\[.*\]", "", name) if "[" in name else name


def grouped(outputs: Mapping[str, Tensor]) -> dict[str, Tensor | list[Tensor]]:
    """As expressions see them, with a list's tensors together again."""
    lists: dict[str, list[Tensor]] = {}
    for name, t in outputs.items():
        if name.endswith("]"):
            lists.setdefault(name.partition("[")[0], []).append(t)
    return {**outputs, **lists}


def is_compared(name: str, settings: Settings) -> bool:
    """Whether the output is compared as it is, whatever else judges it."""
    if (output := settings.get(declared(name))) is None:
        return True
    if output.compare is not None:
        return output.compare
    return output.check is None and not is_part_of_value(name, settings)


def is_part_of_value(name: str, settings: Settings) -> bool:
    """Whether it is a quantised output, or one of the scales of one."""
    return any(each.stands_for and name in names_in(each.stands_for) for each in settings.values())


def is_only_checked(name: str, settings: Settings) -> bool:
    """Whether the golden's result has no bearing on the output, but through a `check`."""
    return not (is_compared(name, settings) or is_part_of_value(name, settings))


def tolerance_of(name: str, settings: Settings, default: Tolerances, dtype: torch.dtype) -> Tolerance:
    output = settings.get(declared(name)) if settings else None
    table = output.tolerance if output and output.tolerance else default
    return table.get(name_of(dtype), table["default"])


def rounding_of(tolerance: Tolerance, dtypes: Iterable[torch.dtype]) -> tuple[float, float]:
    """The relative and the absolute error that is put down to rounding, where no single right answer bounds it."""
    if tolerance.form in ("close", "exact"):
        return tolerance.rtol, tolerance.atol
    if tolerance.compute:
        dtypes = [*dtypes, torch.float16 if tolerance.compute == "tfloat32" else getattr(torch, tolerance.compute)]
    # Nothing is computed in float8. A 16-bit result is rounded a few times, and a wider one at every step.
    wide = (dtype.to_real() for dtype in dtypes if inexact(dtype) and dtype.itemsize > 1)
    return max((torch.finfo(dtype).eps * (2 if dtype.itemsize == 2 else 256) for dtype in wide), default=2.0**-15), 0.0
