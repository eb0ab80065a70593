"""The `python` form: a reference to a callable, or an expression."""

from __future__ import annotations

from opspec.backends.protocol import Backend, Form

# Framework -> the values of `compile` that it has.
COMPILERS = {"torch": ("inductor", "jit"), "numpy": (), "jax": ("jit",), "paddle": ("jit", "cinn"), "cupy": ()}


def framework_of(form: Form) -> str:
    return str(form.options.get("framework") or ("paddle" if form.options.get("compile") == "cinn" else "torch"))


def source_of(value: object) -> str:
    """An argument list, from the text, number or YAML list that a spec gave."""
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _requires(form: Form) -> tuple[str, ...]:
    name = framework_of(form)
    return {"torch": (), "numpy": (), "cupy": ("cupy", "cuda")}.get(name, (name,))


def _problems(form: Form) -> dict[str, str]:
    problems = {}
    name, compiler = framework_of(form), form.options.get("compile")
    if not isinstance(form.target, str):
        problems["python"] = "expected a reference such as file.py:name, or an expression"
    if compiler and compiler not in COMPILERS.get(name, (compiler,)):
        owners = " or ".join(other for other, compilers in COMPILERS.items() if compiler in compilers)
        problems["compile"] = f"'{compiler}' compiles {owners}, and this kernel's framework is {name}"
    if "init" in form.options and name != "torch":
        problems["init"] = f"'init' builds a torch module, and this kernel's framework is {name}"
    return problems


BACKEND = Backend(
    name="python",
    loader="opspec.backends.python.kernel:load",
    options={
        "framework": {"enum": list(COMPILERS), "description": "Whose arrays the kernel takes"},
        "compile": {"enum": ["inductor", "jit", "cinn"], "description": "The compiler to run it through"},
        "init": {"type": ["string", "number", "array"], "description": "The arguments of a module's constructor"},
    },
    requires=_requires,
    problems=_problems,
    host=lambda form: framework_of(form) == "numpy",
    repro="opspec.backends.python.repro:write",
)
