"""How a dumped script builds and calls a `c` kernel."""

from opspec.backends.c import LANGUAGES, compiler
from opspec.backends.c.arguments import inferred, positional, positional_source
from opspec.backends.c.kernel import NativeKernel
from opspec.backends.c.shim import ARM_FLOAT16
from opspec.backends.codegen import Context, FunctionWriter, Unsupported, literal, quoted, relative_path
from opspec.backends.protocol import Call, Form


def write(writer: FunctionWriter, form: Form, kernel: NativeKernel, call: Call) -> Context:
    name, _, kinds = kernel.function(call)
    language, values = LANGUAGES.get(kernel.path.suffix), ", ".join(writer.arguments(positional_source(form, call)))
    context = {"path": relative_path(kernel.path, form), "language": language}
    if language is None:
        kinds = [inferred(value) for value in positional(form, call)]
        if {"float16", "bfloat16"} & {*kinds}:
            raise Unsupported("ctypes cannot pass a 16-bit float")
        writer.body.append(f"run({quoted(name)}, {literal(kinds)}, [{values}])")
        return context
    source = kernel.source(call)
    # The compiler narrows each to the type that the function declares.
    wide = ["double" if "float" in kind else "void *" if kind == "pointer" else "long long" for kind in kinds]
    writer.body.append(f"run({quoted(name)}, {literal(source.flags)}, {literal(tuple(wide))}, [{values}])")
    folders = [relative_path(folder, form) for folder in source.folders("-L")]
    context["arm_float16"] = ARM_FLOAT16 if "_Float16" in name else None
    return {**context, "compiler": literal(compiler(language)), "libraries": ", ".join(folders)}
