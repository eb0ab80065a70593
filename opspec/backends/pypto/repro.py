"""How a dumped script runs a `pypto` kernel."""

from opspec.backends.codegen import Context, FunctionWriter, imported, quoted
from opspec.backends.protocol import Call, Form
from opspec.backends.pypto.kernel import PyPTOKernel, Runner
from opspec.backends.pypto.setup import load_calculator


def write(writer: FunctionWriter, form: Form, kernel: PyPTOKernel, call: Call) -> Context:
    given = writer.call_arguments(form.args, {**call.inputs, **call.outputs}, kernel.caller.arguments(call)[1])
    writer.body.append(f"run({given})")
    calculator = not kernel.on_npu and quoted(load_calculator())
    return {**imported(form), "helpers": [Runner], "jit": kernel.is_jit, "npu": kernel.on_npu, "calculator": calculator}
