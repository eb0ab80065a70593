"""The `cuda` form, through NVRTC and a real GPU."""

import shutil
import subprocess

import pytest
import yaml

KERNELS = r"""
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "scale.cuh"

#define AT const int64_t i = (blockIdx.y * gridDim.x + blockIdx.x) * int64_t(blockDim.x) + threadIdx.x

extern "C" __global__ void plain(const float *x, float *out, int n) { AT; if (i < n) out[i] = x[i] * SCALE; }
__global__ void wrong(const float *x, float *out, int n) { AT; if (i < n) out[i] = x[i] * 3; }
__global__ void unguarded(const float *x, float *out, int n) { AT; out[i] = i < n ? x[i] * 2 : 0; }
__global__ void illegal(const float *x, float *out, int n) { out[int64_t(1) << 40] = 0; }

template <class T>
__global__ void typed(const T *x, T *out, uint16_t n, T half, double four, bool yes, const T *absent) {
  AT;
  if (i < n && yes && !absent) out[i] = T(float(x[i]) * float(float(half) * four));
}

#ifdef WORDS
__global__ void staged(const float *x, float *out, size_t n) {
  extern __shared__ float stage[];
  AT;
  if (i < n) stage[WORDS - 1 - threadIdx.x] = x[i];
  __syncthreads();
  if (i < n) out[i] = stage[WORDS - 1 - threadIdx.x] * 2;
}
#endif
"""
LIBRARY = r"""
__global__ void twice(const float *x, float *out) { out[blockIdx.x] = x[blockIdx.x] * 2; }
extern "C" void launch(const float *x, float *out, long n) { twice<<<n, 1>>>(x, out); }
"""
USUAL = {"args": "x, out, x.numel()", "grid": "cdiv(x.numel(), 64)", "block": 64}
RIGHT = {
    "plain": {"cuda": "k.cu:plain", "variants": ["edges"], "flags": ["-O3", "--use_fast_math"]},
    "two_axes": {"cuda": "k.cu:plain", "grid": "2, cdiv(x.numel(), 128)", "block": [64, 1, 1]},
    "typed": {"cuda": "k.cu:typed<{dtype}>", "args": "x, out, x.numel(), 0.5, 4, True, None", "dtypes": "floats"},
    "shared": {"cuda": "k.cu:staged", "shared": "WORDS * 4", "config": {"WORDS": [64, 15000]}},
}
WRONG = {
    "illegal": ({"cuda": "k.cu:illegal"}, {"exception", "crash"}, "illegal"),
    "wrong": ({"cuda": "k.cu:wrong"}, {"mismatch"}, ""),
    "unguarded": ({"cuda": "k.cu:unguarded"}, {"overrun"}, ""),
    "no_blocks": ({"cuda": "k.cu:plain", "grid": 0}, {"unwritten"}, ""),
    "huge_block": ({"cuda": "k.cu:plain", "block": 4096}, {"exception"}, "at the launch of plain"),
    "fractional": ({"cuda": "k.cu:plain", "grid": "x.numel() / 64"}, {"load"}, "`grid` must be"),
    "too_few": ({"cuda": "k.cu:plain", "args": "x, out"}, {"load"}, "takes 3 arguments"),
    "broken": ({"cuda": "broken.cu:f"}, {"load"}, 'broken.cu(1): error: identifier "undeclared" is undefined'),
}


def write(project, kernels, scale=2):
    project.write("k.cu", KERNELS)
    project.write("scale.cuh", f"#define SCALE {scale}\n")
    project.write("broken.cu", "__global__ void f(float *x, float *out, int n) { *out = undeclared; }\n")
    kernels = {name: USUAL | kernel if "cuda" in kernel else kernel for name, kernel in kernels.items()}
    spec = {"op": "twice", "golden": "x * 2", "shapes": [[1000]], "variants": [], "kernels": kernels}
    project.write("twice.yaml", yaml.safe_dump(spec, sort_keys=False))
    return {"OPSPEC_CACHE_DIR": str(project.path / ".cache")}


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("host.c", "void f(float *x, float *out, int n) { while (n--) out[n] = x[n] * 2; }\n")
    others = {
        "host": {"c": "host.c:f", "args": USUAL["args"]},
        "program": {"command": ["cp", "{x * 2}", "{out}"]},
    }
    if shutil.which("nvcc"):
        source = shared_project.write("library.cu", LIBRARY)
        subprocess.run(["nvcc", "-shared", "-Xcompiler=-fPIC", source, "-o", source.with_suffix(".so")], check=True)
        others["library"] = {"c": "library.so:launch", "args": USUAL["args"], "host": False}
    env = write(shared_project, {name: row[0] for name, row in WRONG.items()} | RIGHT | others)
    return shared_project.run(device="cuda", env=env)


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*RIGHT, "host", "program"])
def test_right_kernels_pass(run, name):
    assert run.statuses(kernel=name) == {"pass"}, run.where(kernel=name)


@pytest.mark.gpu
@pytest.mark.parametrize("name", WRONG)
def test_wrong_kernels_and_calls_say_why(run, name):
    _, kinds, text = WRONG[name]
    (case,) = run.where(kernel=name)
    assert case["kind"] in kinds, case
    assert text in case["message"]


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_built_library_gets_device_pointers_if_it_asks(run):
    assert run.statuses(kernel="library") == {"pass"}, run.where(kernel="library")


@pytest.mark.gpu
def test_a_changed_header_is_compiled_again(run, shared_project):
    env = write(shared_project, {"plain": RIGHT["plain"]}, scale=3)
    assert shared_project.run(device="cuda", env=env).kinds() == {"mismatch"}


def test_on_a_cpu_it_is_skipped(project):
    done = project.run(env=write(project, {"plain": RIGHT["plain"]}))
    assert done.statuses() == {"skip"}
    assert "cuda" in done.cases[0]["message"]
