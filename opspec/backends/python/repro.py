"""How a dumped script calls a `python` kernel."""

import torch

from opspec.backends.codegen import Context, FunctionWriter, imported
from opspec.backends.protocol import Call, Form
from opspec.backends.python import framework_of
from opspec.backends.python.caller import from_numpy
from opspec.backends.python.frameworks.bridge import framework_class, run_in
from opspec.backends.python.frameworks.closure import Closure
from opspec.backends.python.kernel import CallableKernel, ExpressionKernel
from opspec.backends.python.nn_module import ModuleKernel, cast_module
from opspec.expr import references


def write(writer: FunctionWriter, form: Form, kernel: CallableKernel | ExpressionKernel, call: Call) -> Context:
    framework, compiler = framework_of(form), form.options.get("compile")
    helpers: list[object] = [Closure] if compiler == "jit" else []
    context = {"framework": framework, "compile": compiler, "helpers": helpers}
    if framework != "torch":
        helpers += [framework_class(framework), run_in, from_numpy]
        context["adapter"] = framework_class(framework).__name__
    if isinstance(kernel, ExpressionKernel):
        callee = writer.expression(kernel.source)
        if not kernel.is_lambda and form.args is None:
            own = ", ".join(name for name in kernel.names if writer.owns(name))
            value = f"bridged(lambda {own}: {callee})({own})" if kernel.caller.run else callee
            writer.body.append(f"result = {value}")
            callee = "result"
    else:
        context |= imported(form)
        callee = "under_test"
        if isinstance(kernel, ModuleKernel):
            made = isinstance(kernel.maker, torch.nn.Module)
            module = callee if made else f"{callee}({', '.join(writer.arguments(kernel.init))})"
            callee = f"with_weights({module}, torch.{call.dtype}, _rest)"
            context["is_module"] = True
            helpers.append(cast_module)
        elif isinstance(found := references.resolve(form.target, form.folder), type):
            callee += ".apply" * issubclass(found, torch.autograd.Function)
    given = writer.call_arguments(form.args, call.inputs, kernel.caller.arguments(call)[1])
    function = f"bridged({callee})" if kernel.caller.run else f"({callee})" if callee.startswith("lambda") else callee
    writer.body.append(f"return {function}({given})" + " if callable(result) else result" * (callee == "result"))
    return context
