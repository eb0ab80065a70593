"""How a dumped script runs a `command` kernel."""

from opspec.backends.codegen import Context, FunctionWriter, quoted
from opspec.backends.command.kernel import CommandKernel, TensorField, expand
from opspec.backends.protocol import Call, Form


def write(writer: FunctionWriter, form: Form, kernel: CommandKernel, call: Call) -> Context:
    def source_of(piece: str | TensorField) -> str:
        if isinstance(piece, str):
            return quoted(piece)
        new = ", new=True" * (piece.source in call.outputs.keys() - call.inputs.keys())
        return f"file({writer.expression(piece.source)}{new})"

    words = [" + ".join(map(source_of, filter(None, expand(word, call)))) or '""' for word in kernel.words]
    writer.body.append(f"run([{', '.join(words)}])")
    return {}
