"""Make an oracle from a callable and tensors."""

from __future__ import annotations

from collections.abc import Mapping

import torch

from opspec.containers import Values, leaves
from opspec.oom import may_be_oom
from opspec.oracle.op_traits import NO_PROBES, Probes
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Golden, Reference, run_golden
from opspec.tensors import inexact


def build_oracle(
    golden: Golden,
    values: Values,
    *,
    promote: bool = True,
    dtypes: Mapping[str, torch.dtype] | None = None,
    dtype: torch.dtype | None = None,
    probes: Probes = NO_PROBES,
) -> Oracle:
    """`promote` allows a run in float64. `dtypes` are the declared ones, by input or output.

    `dtype` is that of the other floating outputs, should the golden run in float64 alone.
    """
    dtypes = dtypes or {}
    dtype = dtype or next((t.dtype for _, t in leaves(values) if inexact(t.dtype)), torch.int64)
    try:
        native = run_golden(golden, values, None)
    except RuntimeError as error:
        # torch lacks many ops in narrow dtypes, and mixes few dtypes; float64 can still answer.
        declared = dtypes.keys() - values.keys()
        if may_be_oom(error) or not (promote and inexact(dtype) and (declared or "not implemented for" in str(error))):
            raise
        native = None
    reference = Reference(golden, values, native, promote)

    def dtype_of(name: str, found: torch.dtype) -> torch.dtype:
        return dtypes.get(name.removesuffix(".grad"), dtype if native is None and inexact(found) else found)

    outputs = {name: dtype_of(name, t.dtype) for name, t in (native or reference.expected).items()}
    return Oracle(reference, outputs, probes)
