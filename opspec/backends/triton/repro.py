"""How a dumped script launches a `triton` kernel."""

import torch

from opspec.backends.codegen import Context, FunctionWriter, imported
from opspec.backends.protocol import Call, Form
from opspec.backends.triton.kernel import TritonKernel, for_triton


def write(writer: FunctionWriter, form: Form, kernel: TritonKernel, call: Call) -> Context:
    args, keywords = kernel.arguments(call)
    given = writer.call_arguments(form.args, call.inputs if args else (), keywords)
    from_meta = [name for name in kernel.signature.parameters if name in kernel.chosen or not writer.owns(name)]
    # Triton's own interpreter gives a grid its integers as tensors, which round differently, so they are written out.
    bound = {**dict(zip(kernel.signature.parameters, args, strict=False)), **keywords}
    known = {name: repr(bound[name]) for name in from_meta if type(bound.get(name)) is int}
    grid = writer.sizes(kernel.grid, {name: f"meta[{name!r}]" for name in {*from_meta, *kernel.chosen}} | known)
    converts = any(isinstance(value, torch.dtype | list | torch.Size) for value in (*args, *keywords.values()))
    launch = f"under_test[lambda meta: {grid}]"
    writer.body.append(f"converting({launch})({given})" if converts else f"{launch}({given})")
    return {**imported(form), "converts": converts, "helpers": [for_triton] * converts}
