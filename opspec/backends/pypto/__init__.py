"""The `pypto` form: a function of PyPTO, the tile language for Ascend NPUs."""

from opspec.backends.protocol import Backend

BACKEND = Backend(
    name="pypto",
    loader="opspec.backends.pypto.kernel:PyPTOKernel",
    pointers=True,
    requires=lambda form: ("pypto",),
    repro="opspec.backends.pypto.repro:write",
)
