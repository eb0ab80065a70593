"""How a script calls each form of kernel: the body of its `call`, and what the form's template needs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from opspec.backends.c import arguments as c_arguments
from opspec.backends.c.build import Source
from opspec.backends.c.shim import HOST_TYPES
from opspec.backends.command.kernel import as_text
from opspec.backends.native import FIELD, LANGUAGES, compiler, file_and_symbol, words
from opspec.backends.protocol import Call, Form
from opspec.backends.python import framework_of, source_of
from opspec.backends.python.kernel import Expression
from opspec.backends.python.nn_module import Module
from opspec.execute.invocation import WEIGHT
from opspec.expr import importer, references
from opspec.expr.runtime import arguments, evaluate
from opspec.repro.dump import Unsupported
from opspec.repro.dump.codegen import Function, literal, quoted

Context = dict[str, Any]


def _relative(path: Path | str, form: Form) -> str:
    relative = os.path.relpath(Path(path).resolve(), form.folder.resolve())
    return "SOURCE" if relative == "." else f"SOURCE / {quoted(relative)}"


def _imported(form: Form) -> Context:
    place, colon, name = form.target.strip().rpartition(":")
    roots, file = references.roots(form.target, form.folder), references.file_of(form.target, form.folder)
    if file:
        parts = file.relative_to(importer.package_root(file)).with_suffix("").parts
        plain = all(map(str.isidentifier, parts)) and parts[0] not in importer.RESERVED
        place = ".".join(parts) if plain and not file.with_suffix("").is_dir() else ""
    elif not colon:
        head, _, rest = name.partition(".")
        name = f"{references.SHORT_NAMES.get(head, head)}.{rest}"
    module = sys.modules.get((place or name).partition(".")[0])
    if not file and (origin := getattr(module, "__file__", None)) and importer.package_root(Path(origin)) == Path.cwd():
        roots = tuple(dict.fromkeys((*roots, str(Path.cwd()))))
    return {
        "roots": ", ".join(f"str({_relative(root, form)})" for root in roots),
        "hides": any(path.stem in importer.RESERVED for root in roots for path in Path(root).glob("*.py")),
        "file": file and not place and _relative(file, form),
        "reference": name if file and not place else quoted(f"{place}{colon}{name}"),
    }


def _call_arguments(function: Function, form: Form, call: Call, default: list[str], keywords: dict[str, Any]) -> str:
    """`args` as the spec wrote them, or else these inputs; and the keywords that opspec adds."""
    written = arguments(form.args, call.scope)[1] if form.args is not None else {}
    items = function.arguments(", ".join(default) if form.args is None else form.args)
    return ", ".join([*items, *(f"{k}={function.value(v)}" for k, v in keywords.items() if k not in written)])


def _python(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    context = {"framework": framework_of(form), "compile": form.options.get("compile")}
    carried = "carried({})" if kernel.caller.run else "{}"
    if isinstance(kernel, Expression):
        callee = function.expression(kernel.source)
        if not kernel.is_lambda and form.args is None:
            own = ", ".join(name for name in kernel.names if function.owns(name))
            function.body.append(
                f"result = carried(lambda {own}: {callee})({own})" if kernel.caller.run else f"result = {callee}"
            )
            callee = "result"
    else:
        context |= _imported(form)
        callee = "under_test"
        if isinstance(kernel, Module):
            made = isinstance(kernel.maker, torch.nn.Module)
            module = callee if made else f"{callee}({', '.join(function.arguments(kernel.init))})"
            callee = f"with_weights({module}, torch.{call.dtype}, _rest)"
            context["weights"] = quoted(WEIGHT)
        elif isinstance(found := references.resolve(form.target, form.folder), type):
            callee += ".apply" * issubclass(found, torch.autograd.Function)
    given = _call_arguments(function, form, call, [*call.inputs], kernel.caller.arguments(call)[1])
    called = f"{carried.format(f'({callee})' if callee.startswith('lambda') else callee)}({given})"
    function.body.append(f"return {called}" + " if callable(result) else result" * (callee == "result"))
    return context


def _sizes(function: Function, source: str, call: Call, renamed: dict[str, str] | None = None) -> str:
    """One size, several, or one expression that gives several, as a tuple."""
    items = function.arguments(source, renamed or {})
    with suppress(NameError):  # one that an autotuner will give
        if len(items) == 1 and isinstance(evaluate(source, call.scope), tuple | list):
            return f"tuple({items[0]})"
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _triton(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    from opspec.backends.triton.kernel import RENAMED

    args, keywords = kernel.arguments(call)
    given = _call_arguments(function, form, call, [*call.inputs] if args else [], keywords)
    late = [name for name in kernel.signature.parameters if name in kernel.chosen or not function.owns(name)]
    # Triton's own interpreter hands a grid its numbers as tensors, which round otherwise.
    bound = {**dict(zip(kernel.signature.parameters, args, strict=False)), **keywords}
    known = {name: repr(bound[name]) for name in late if type(bound.get(name)) is int}
    grid = _sizes(function, kernel.grid, call, {name: f"meta[{name!r}]" for name in {*late, *kernel.chosen}} | known)
    odd = [value for value in (*args, *keywords.values()) if isinstance(value, torch.dtype | list | torch.Size)]
    converts = bool(odd)
    renamed = {name: own for name, own in RENAMED.items() if f"torch.{name}" in map(str, odd)}
    launch = f"under_test[lambda meta: {grid}]"
    function.body.append(f"converting({launch})({given})" if converts else f"{launch}({given})")
    return {**_imported(form), "converts": converts, "renamed": renamed}


def _positional(function: Function, form: Form, call: Call) -> str:
    names = ", ".join({**call.inputs, **call.outputs, **call.attrs})
    return f"[{', '.join(function.arguments(names if form.args is None else form.args))}]"


def _c(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    path, _ = file_and_symbol(form)
    name, _, kinds = kernel.functions.of(call)
    language, values = LANGUAGES.get(path.suffix), _positional(function, form, call)
    context = {"path": _relative(path, form), "language": language}
    if language is None:
        kinds = [c_arguments.inferred(value) for value in c_arguments.positional(form, call)]
        if {"float16", "bfloat16"} & {*kinds}:
            raise Unsupported("ctypes cannot pass a 16-bit float")
        function.body.append(f"run({quoted(name)}, {literal(kinds)}, {values})")
        return context
    flags = (*c_arguments.macros(form, call.config, HOST_TYPES), *words(form.options.get("flags", ())))
    # The compiler narrows each to the type that the function declares.
    wide = ["double" if "float" in kind else "void *" if kind == "pointer" else "long long" for kind in kinds]
    function.body.append(f"run({quoted(name)}, {literal(flags)}, {literal(tuple(wide))}, {values})")
    folders = [_relative(form.folder / folder, form) for folder in Source(path, form.folder, flags).values("-L")]
    return {**context, "compiler": literal(compiler(language)), "libraries": ", ".join(folders)}


def _cuda(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    from opspec.backends.cuda import build

    path, _ = file_and_symbol(form)
    name, _, kinds = kernel.functions.of(call)
    given = (*c_arguments.macros(form, call.config, build.DEVICE_TYPES), *words(form.options.get("flags", ())))
    source = Source(path, form.folder, given)
    function.body.append(f"compiled = build({quoted(name)}, {literal(tuple(build.own_flags(source)))})")
    grid, block, shared = (
        _sizes(function, source_of(form.options.get(key, 0)), call) for key in ("grid", "block", "shared")
    )
    values = _positional(function, form, call)
    function.body.append(f"launch(compiled, {grid}, {block}, {shared}[0], {literal([*kinds])}, {values})")
    folders = [path.parent, *(form.folder / folder for folder in source.values("-I"))]
    return {
        "path": _relative(path, form),
        "folders": ", ".join(_relative(folder, form) for folder in folders),
        "headers": literal(build.HOST_HEADERS),
        "files": {"cuda_host.h": build.STAND_INS.read_text(encoding="utf-8")},
    }


def _command(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    def word(text: str) -> str:
        pieces, end = [], 0
        for field in FIELD.finditer(text):
            value = field[0][0] if field[1] is None else evaluate(field[1].strip(), call.scope)
            pieces.append(quoted(text[end : field.start()]))
            if isinstance(value, torch.Tensor):
                source = field[1].strip()
                new = ", new=True" * (source in call.outputs.keys() - call.inputs.keys())
                pieces.append(f"file({function.expression(source)}{new})")
            else:
                pieces.append(quoted(as_text(value)))
            end = field.end()
        return " + ".join(piece for piece in (*pieces, quoted(text[end:])) if piece != '""') or '""'

    function.body.append(f"run([{', '.join(map(word, kernel.words))}])")
    return {}


def _pypto(function: Function, form: Form, kernel: Any, call: Call) -> Context:
    from opspec.backends.pypto.setup import load_calculator

    given = _call_arguments(function, form, call, [*{**call.inputs, **call.outputs}], kernel.caller.arguments(call)[1])
    function.body.append(f"run({given})")
    calculator = not kernel.on_npu and quoted(load_calculator())
    return {**_imported(form), "jit": kernel.is_jit, "npu": kernel.on_npu, "calculator": calculator}


FORMS: dict[str, Callable[[Function, Form, Any, Call], Context]] = {
    "python": _python,
    "triton": _triton,
    "c": _c,
    "cuda": _cuda,
    "command": _command,
    "pypto": _pypto,
}
