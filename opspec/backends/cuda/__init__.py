"""The `cuda` form: a `__global__` function in a .cu file."""

from opspec.backends.native import FLAGS, call_problems, suffix_of
from opspec.backends.protocol import Backend, Form

_SIZE = {"type": ["integer", "string"]}
_SIZES = {"type": ["integer", "string", "array"], "items": _SIZE, "minItems": 1, "maxItems": 3}


def _problems(form: Form) -> dict[str, str]:
    found = call_problems(form)
    if missing := [key for key in ("grid", "block") if key not in form.options]:
        found["cuda"] = f"a `cuda` kernel needs {' and '.join(f'`{key}`' for key in missing)}"
    if suffix_of(form) not in (".cu", ".cuh"):
        found["cuda"] = "write it as file.cu:kernel"
    return found


BACKEND = Backend(
    name="cuda",
    loader="opspec.backends.cuda.kernel:CudaKernel",
    options={
        "grid": {**_SIZES, "description": "blocks: one size, or up to three"},
        "block": {**_SIZES, "description": "threads in a block: one size, or up to three"},
        "shared": {**_SIZE, "description": "bytes of dynamic shared memory"},
        "flags": FLAGS,
    },
    pointers=True,
    compiles=True,
    requires=lambda form: ("cuda", "cuda.bindings"),
    problems=_problems,
    repro="opspec.backends.cuda.repro:write",
)
