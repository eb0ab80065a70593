"""The usual hand-written test: the specs' shapes, dtypes and attrs, normal values and `assert_close`. No opspec."""

import ctypes
import itertools
import multiprocessing
import os
import runpy
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import torch
import yaml

HERE = Path(__file__).parent


def load(form):
    """A kernel or golden, as a function of the inputs and the attrs."""
    if isinstance(form, dict):
        return load_c(*form["c"].split(":"))
    if ".py:" in form:
        file, name = form.split(":")
        function = runpy.run_path(str(HERE / file))[name]
        return lambda inputs, attrs: function(*inputs.values(), **attrs)

    def expression(inputs, attrs):
        value = eval(form, {"torch": torch, "F": torch.nn.functional, **inputs, **attrs})
        return value(*inputs.values(), **attrs) if callable(value) else value

    return expression


def load_c(file, name):
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernel.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / file, "-o", library, "-lm"], check=True)
        function = ctypes.CDLL(library)[name]
    function.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64

    def call(inputs, attrs):
        out = torch.empty_like(inputs["x"])
        function(inputs["x"].data_ptr(), out.data_ptr(), out.numel())
        return out

    return call


def make(settings, row, dtype):
    symbols = dict(row) if isinstance(row, dict) else {}
    shape = [eval(str(size), symbols) for size in settings.get("shape", row)]
    if settings.get("dtype") == "int64":
        low, high = (eval(str(limit), symbols) for limit in settings["domain"])
        return torch.randint(low, high + 1, shape)
    return torch.randn(shape).to(dtype) if dtype.is_floating_point else torch.randint(-100, 100, shape, dtype=dtype)


def cells(spec, form):
    inputs, attrs = spec.get("inputs", ["x"]), spec.get("attrs", [{}])
    if isinstance(inputs, list):
        inputs = {name: {} for name in inputs}
    if isinstance(attrs, dict):
        attrs = [dict(zip(attrs, values, strict=True)) for values in itertools.product(*attrs.values())]
    dtypes = form.get("dtypes", spec["dtypes"]) if isinstance(form, dict) else spec["dtypes"]
    dtypes = ["float32", "float16", "bfloat16"] if dtypes == ["floats"] else dtypes
    for dtype, row, values in itertools.product(dtypes, spec["shapes"], attrs):
        tensors = {name: make(settings, row, getattr(torch, dtype)) for name, settings in inputs.items()}
        yield tensors, {name: float(value) if isinstance(value, str) else value for name, value in values.items()}


def results(function, inputs, attrs, grad):
    inputs = {name: tensor.clone().requires_grad_(grad) for name, tensor in inputs.items()}
    out = function(inputs, attrs)
    if grad:
        upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(out.dtype)
        return out, *torch.autograd.grad(out, list(inputs.values()), upstream)
    # A careful author compares top-k's values and leaves its indices, which ties make ambiguous.
    return out[0] if isinstance(out, tuple) else out


def failure(name):
    """The first failure of the kernel `op/kernel`, or None."""
    torch.manual_seed(0)
    op, kernel_name = name.split("/")
    spec = yaml.safe_load((HERE / f"{op}.yaml").read_text(encoding="utf-8"))
    form, grad = spec["kernels"][kernel_name], "grad" in spec["variants"]
    kernel, golden = load(form), load(spec["golden"])
    for inputs, attrs in cells(spec, form):
        wanted = results(golden, inputs, attrs, grad)
        try:
            torch.testing.assert_close(results(kernel, inputs, attrs, grad), wanted)
        except Exception as error:
            return " ".join(str(error).split())[:120]
    return None


def plain_failures(names):
    """Each kernel gets a process of its own, since some write out of bounds."""
    os.environ["TRITON_INTERPRET"] = "1"
    torch.set_num_threads(1)
    torch.testing.assert_close(0.0, 0.0)  # its first call imports much; let every child inherit that
    failures = {}
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            try:
                failures[name] = pool.submit(failure, name).result()
            except BrokenProcessPool:
                failures[name] = "crashed"
    return {name: message for name, message in failures.items() if message}
