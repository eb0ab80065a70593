"""How each op of the catalog is called, and which call of torch's computes it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from opspec.expr.references import is_reference
from opspec.spec.expression import tree
from opspec.spec.spec import Spec

# Where the catalog's golden avoids torch's own op, because that is wrong for some inputs.
DISTRUSTED = {
    **{name: f"torch.{name}" for name in ("cosh", "gcd", "median", "prod", "sinh")},
    **{name: f"torch.nn.functional.{name}" for name in ("conv_transpose2d", "gelu", "group_norm")},
}


class CatalogCall(NamedTuple):
    inputs: tuple[str, ...]  # by position
    attrs: tuple[str, ...]  # by keyword
    torch: str | None  # a reference or an expression; None if torch has no such op


def _torch_call(spec: Spec) -> str | None:
    op = spec.op
    if op.name in DISTRUSTED:
        return DISTRUSTED[op.name]
    if not op.golden or op.golden.args or op.golden.options:
        return None
    target = str(op.golden.target)
    if is_reference(target, op.passed):
        return target if target.startswith(("torch.", "F.")) else None
    call = tree(target)
    steps = [node for node in ast.walk(call) if isinstance(node, ast.BinOp | ast.Call | ast.Subscript)]
    # A size among the arguments is no step of its own.
    steps = [node for node in steps if getattr(getattr(node, "func", None), "attr", None) != "size"]
    return target if steps == [call] and isinstance(call, ast.Call) else None


def catalog_calls(specs: Iterable[Spec]) -> dict[str, CatalogCall]:
    calls: dict[str, CatalogCall] = {}
    for spec in specs:
        earlier = calls[spec.op.name].attrs if spec.op.name in calls else ()
        listed = (name for factor in spec.attrs.factors for row in factor for name in row)
        attrs = dict.fromkeys([*earlier, *listed, *sorted(spec.row_attrs)])
        calls[spec.op.name] = CatalogCall(tuple(spec.op.passed), tuple(attrs), _torch_call(spec))
    return calls
