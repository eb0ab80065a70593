"""The `triton` form. This package also holds what any Triton launch needs, from a Python wrapper too."""

from opspec.backends.protocol import Backend, Form
from opspec.expr.references import is_reference


def _problems(form: Form) -> dict[str, str]:
    if not (isinstance(form.target, str) and is_reference(form.target)):
        return {"triton": "expected a reference to a @triton.jit function, such as file.py:name"}
    if "grid" not in form.options:
        return {"triton": 'a triton kernel needs a grid, such as grid: "cdiv(x.numel(), BLOCK)"'}
    return {}


_GRID = {"type": ["string", "number", "array"], "description": "The number of programs: one size, or up to three"}
BACKEND = Backend(
    name="triton",
    loader="opspec.backends.triton.kernel:TritonKernel",
    options={"grid": _GRID},
    pointers=True,
    compiles=True,
    precompiles=True,
    requires=lambda form: ("triton",),
    problems=_problems,
    repro="opspec.backends.triton.repro:write",
)
