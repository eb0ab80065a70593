"""torchao's kernels, with the catalog's arguments."""

import gc

import torch
from torchao.kernel import blockwise_quantization
from torchao.optim.adam import single_param_adam
from torchao.prototype.blockwise_fp8_training.kernels import triton_fp8_gemm_1x128_128x128
from torchao.prototype.hqq import triton_mixed_mm
from torchao.prototype.mx_formats.mx_tensor import to_mx
from triton.runtime import Autotuner

# Tuning would compile dozens of configs for each shape, so each kernel keeps its smallest tile.
# One kernel is defined inside this function, where only the garbage collector can find it.
blockwise_quantization._get_triton_impls()
for tuner in gc.get_objects():
    if type(tuner) is Autotuner and tuner.base_fn.__module__.startswith("torchao."):
        tuner.configs = [min(tuner.configs, key=lambda config: sum(config.kwargs.values()))]


def inference_gemm(a, b, a_scale, b_scale, block_size):
    return blockwise_quantization.blockwise_fp8_gemm(a, a_scale, b, b_scale, block_size[1])


def training_gemm(a, b, a_scale, b_scale, block_size):
    return triton_fp8_gemm_1x128_128x128(a, b.T, a_scale.T.contiguous().T, b_scale.T, block_size[1], torch.bfloat16)


def mixed_mm(x, qweight, scales, group_size):
    return triton_mixed_mm(x, qweight, scales, torch.full_like(scales, 8), group_size)


def quantize_mxfp4(x):
    scale, q = to_mx(x, torch.float4_e2m1fn_x2, 32)
    return q, scale.view(torch.uint8)


def adamw_step(params, grads, exp_avgs, exp_avg_sqs, step, lr, betas, eps, weight_decay):
    """The step that torchao's optimisers compile, uncompiled."""
    step, lr = torch.tensor(float(step)), torch.tensor(lr)
    for param, grad, *state in zip(params, grads, exp_avgs, exp_avg_sqs, strict=True):
        single_param_adam(param, grad, step, *state, None, lr, *betas, weight_decay, eps, True, False)
