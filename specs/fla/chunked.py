"""FLA's chunked ops, made to return their final state and to compile one config of each kernel."""

import sys
from functools import partial

import fla.modules  # noqa: F401
from fla import ops, utils
from triton.runtime import Autotuner, KernelInterface

from opspec.verdict import skip


def _keep_one_config(kernel):
    """Tuning would compile dozens of configs of a kernel. FLA's own pruning of miscompiled ones still comes first."""
    while isinstance(kernel, KernelInterface):
        if isinstance(kernel, Autotuner):
            # Two warps, because the configs that FLA knows Triton to miscompile on Hopper have four.
            kernel.perf_model = lambda num_warps, num_stages, **_: (abs(num_warps - 2), num_stages)
            kernel.configs_top_k = 1
        kernel = getattr(kernel, "fn", None)


for name, module in list(sys.modules.items()):
    if name.startswith(("fla.ops.", "fla.modules.")):
        for value in list(vars(module).values()):
            _keep_one_config(value)


def _with_a_gate_for_each_head(op):
    def call(*inputs, **options):
        refused = utils.IS_NVIDIA_HOPPER and utils.TRITON_ABOVE_3_4_0 and not utils.TRITON_ABOVE_3_7_1
        if refused and any(tensor.requires_grad for tensor in inputs):
            raise skip("FLA refuses this backward on Hopper, where Triton 3.4 to 3.7.0 miscompile it")
        return op(*inputs, output_final_state=True, **options)

    return call


linear_attn = partial(ops.chunk_linear_attn, output_final_state=True, normalize=False)
retention = partial(ops.chunk_retention, output_final_state=True)
gla = partial(ops.chunk_gla, output_final_state=True)
delta_rule = partial(ops.chunk_delta_rule, output_final_state=True)
simple_gla = _with_a_gate_for_each_head(ops.chunk_simple_gla)
gated_delta_rule = _with_a_gate_for_each_head(ops.chunk_gated_delta_rule)
