"""An output's `check`: expressions that must hold, in place of the comparison or beside it."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from opspec.compare.settings import grouped
from opspec.compare.standalone import close
from opspec.expr.runtime import evaluate
from opspec.oom import may_be_oom
from opspec.verdict import stop


def _complaint(check: str, scope: dict[str, Any], defined: Tensor | None) -> tuple[str, Exception | None] | None:
    try:
        held = torch.as_tensor(evaluate(check, scope)).bool()
        if defined is not None and held.shape == defined.shape:
            held = held | ~defined.to(held.device)
        if held.all():
            return None
    except Exception as error:
        if may_be_oom(error):
            raise
        return f"raised {type(error).__name__}: {error}", error
    if not held.ndim:
        return "is false", None
    first = ", ".join(map(str, (~held).nonzero()[0].tolist()))
    return f"is false at {int((~held).sum())} of {held.numel()} places, first at [{first}]", None


def run_checks(
    name: str,
    checks: tuple[str, ...],
    scope: Mapping[str, Any],
    actual: Mapping[str, Tensor],
    golden: Mapping[str, Tensor],
    defined: Tensor | None,
) -> None:
    known = {"close": close, "golden": SimpleNamespace(**grouped(golden)), **scope}
    for check in checks:
        if (found := _complaint(check, {**known, **grouped(actual)}, defined)) is None:
            continue
        complaint, error = found
        if golden and (own := _complaint(check, {**known, **grouped(golden)}, defined)):
            raise stop("golden", f"the check `{check}` rejects the golden's own {name}: it {own[0]}", check)
        # With no golden to try it on, a check that raises may itself be at fault.
        if isinstance(error, NameError | AttributeError | TypeError if golden else Exception):
            raise stop("golden", f"the check `{check}` {complaint}", check)
        raise stop("mismatch", f"{name} fails its check: `{check}` {complaint}", check)
