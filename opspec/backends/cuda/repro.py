"""How a dumped script compiles and launches a `cuda` kernel."""

from opspec.backends.c.arguments import positional_source
from opspec.backends.codegen import Context, FunctionWriter, literal, quoted, relative_path
from opspec.backends.cuda.build import HOST_HEADER, HOST_HEADER_NAMES, checked, own_flags
from opspec.backends.cuda.kernel import CudaKernel
from opspec.backends.protocol import Call, Form
from opspec.backends.python import source_of


def write(writer: FunctionWriter, form: Form, kernel: CudaKernel, call: Call) -> Context:
    (name, _, kinds), source = kernel.function(call), kernel.source(call)
    writer.body.append(f"compiled = build({quoted(name)}, {literal(tuple(own_flags(source)))})")
    grid, block, shared = (writer.sizes(source_of(form.options.get(key, 0))) for key in ("grid", "block", "shared"))
    values = ", ".join(writer.arguments(positional_source(form, call)))
    writer.body.append(f"launch(compiled, {grid}, {block}, {shared}[0], {literal([*kinds])}, [{values}])")
    return {
        "path": relative_path(kernel.path, form),
        "folders": ", ".join(relative_path(folder, form) for folder in (kernel.path.parent, *source.folders("-I"))),
        "headers": literal(HOST_HEADER_NAMES),
        "helpers": [checked],
        "files": [HOST_HEADER],
    }
