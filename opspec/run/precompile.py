"""The job that only fills a compiler's cache. It opens no context on the device, and its verdicts mean nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import torch

from opspec.inputs.make import make_inputs
from opspec.inputs.recipes import FIRST, is_large, recipes
from opspec.plan.case import Case, Cell, Unit
from opspec.run.call import Invocation, default_form, load, result_names, scope_at
from opspec.run.job import Host, Settings
from opspec.tensors import CPU, Values
from opspec.verdict import Stop, Verdict


def precompile(unit: Unit, settings: Settings, host: Host) -> Iterator[Verdict]:
    cell, device = unit.cell, torch.device(settings.device or "cpu")
    wanted = [] if is_large(cell) else recipes(cell) if cell.layout else [FIRST]
    for case in unit.cases:
        host.enter("load")
        with suppress(Exception, Stop):  # the worker that runs the case will meet it again, and tell
            for recipe in wanted:
                _compile(cell, case, make_inputs(cell, recipe, settings.seed, CPU), device)
        yield Verdict("skip")


def _compile(cell: Cell, case: Case, values: Values, device: torch.device) -> None:
    def allocate(name: str) -> torch.Tensor:
        """No golden has run, so this is a guess. A wrong one wastes a compilation."""
        try:
            shape, dtype = default_form(cell, name, values)
        except Stop:
            shape, dtype = (1,), scope["__precision"]
        return torch.empty(shape, dtype=dtype)

    scope = {"kernel": case.kernel, **scope_at(cell, device)}
    loaded = load(cell.op.key, case.kernel, cell.op.subjects[case.kernel].form, device)
    call = Invocation(loaded, cell, values, scope, result_names(cell), allocate).call(case.config, device)
    loaded.kernel.precompile(call)  # type: ignore[attr-defined]
