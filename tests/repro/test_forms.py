"""Scripts for the forms that need a toolchain of their own."""

import importlib.util

import pytest

PYPTO = """
import os
import pypto

def plain(a, b):
    pypto.set_vec_tile_shapes(8, 8)
    b[:] = pypto.relu(a) * (1.0 if "MENDED" in os.environ else -1.0)

SIGN = 1.0 if "MENDED" in os.environ else -1.0

@pypto.frontend.jit
def jitted(a: pypto.Tensor([], pypto.DT_FP32), b: pypto.Tensor([], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(8, 8)
    b[:] = pypto.relu(a) * SIGN
"""
SPECS = {
    "jax": "{golden: x * x, variants: [grad], kernel: {python: kernels.py:in_jax, framework: jax, compile: jit}}",
    "paddle": "{golden: x * x, variants: [grad], kernel: {python: kernels.py:in_paddle, framework: paddle}}",
    "paddle-jit": "{golden: x * x, variants: [grad],"
    " kernel: {python: kernels.py:in_paddle, framework: paddle, compile: jit}}",
    "pypto": "{kernels: {plain: {pypto: tiles.py:plain}, jitted: {pypto: tiles.py:jitted}}}",
}
ON_A_GPU = """
extends: _relu.yaml
kernels:
  cuda:
    cuda: "native.cu:relu<{dtype}>"
    args: x, out, x.numel(), 0
    grid: cdiv(x.numel(), THREADS)
    block: THREADS
    config: {THREADS: [32]}
  triton: {triton: blocks.py:relu, grid: "cdiv(n, BLOCK)", args: "x, out, x.numel(), dtype", config: {BLOCK: [32]}}
  tail: {python: on_gpu.py:tail}
  overruns: {python: on_gpu.py:overruns}
"""
WRAPPERS = """
import os
import torch
from blocks import relu, tl

def tail(x):
    out = torch.empty_like(x)
    relu[(2,)](x, out, 37, tl.float32, 32)
    return out

def overruns(x):
    out = torch.empty_like(x).copy_(x.relu())
    if "MENDED" not in os.environ:
        relu[(2,)](torch.ones(64, device=x.device), out, 64, tl.float32, 32)
    return out
"""


def shown_until_mended(found, count):
    assert [[*case["extra"]] for case in found.cases.values()] == [["dump"]] * count, found.run.out
    return found.scripts(found.dumps)


@pytest.mark.parametrize("name", SPECS)
def test_a_script_fails_until_the_kernel_is_mended(failures, project, name):
    if not importlib.util.find_spec(name.partition("-")[0]):
        pytest.skip(f"needs {name}")
    project.write("tiles.py", PYPTO)
    project.write("one.yaml", "{extends: _relu.yaml, shapes: [[16, 16]], " + SPECS[name][1:])
    for (status, said), mended in shown_until_mended(failures(project, "one.yaml"), 1 + (name == "pypto")).values():
        assert (status, "values are wrong" in said) == (1, True), said
        assert mended[0] == 0, mended[1]


@pytest.mark.gpu
def test_scripts_on_a_gpu(failures, project):
    project.write("one.yaml", ON_A_GPU)
    project.write("on_gpu.py", WRAPPERS)
    for name, ((status, said), mended) in shown_until_mended(failures(project, "one.yaml", device="cuda"), 4).items():
        assert status == 1
        assert ("wrote outside" if name == "relu/overruns" else "5 of 37 values are wrong") in said
        assert mended[0] == 0 or name == "relu/cuda", mended[1]  # a GPU reads no environment
