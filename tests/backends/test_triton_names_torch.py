"""A compiled Triton kernel may name torch, though opspec watches that module during a call."""

import subprocess
import sys

import pytest

SCRIPT = """
import torch
from opspec.backends.triton import import_hook
from opspec.memory.patch_empty import GuardedAllocations

import_hook.install(interpret=False)
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def kernel(out):
    if tl.constexpr(torch.version.hip is None):
        tl.store(out, 1.0)

with GuardedAllocations(None):
    compiled = triton.compile(triton.compiler.ASTSource(kernel, {"out": "*fp32"}), GPUTarget("cuda", 90, 32))
print(compiled.asm["ttir"])
"""


def test_it_compiles(project, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(project.path / "cache"))
    assert "tt.store" in subprocess.check_output(
        [sys.executable, project.write("names.py", SCRIPT)], text=True, cwd=project.path
    )
