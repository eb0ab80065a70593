"""The usual hand-written test: the specs' shapes, dtypes, attrs and base values, and `assert_close`. No opspec."""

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
    shape = [eval(str(size), dict(row)) for size in settings["shape"]] if "shape" in settings else row
    if settings.get("dtype") in ("int64", "uint8"):
        low, high = (eval(str(limit), dict(row) if "shape" in settings else {}) for limit in settings["domain"])
        return torch.randint(low, high + 1, shape, dtype=getattr(torch, settings["dtype"]))
    dtype = getattr(torch, settings["dtype"]) if "dtype" in settings else dtype
    if not dtype.is_floating_point:
        return torch.randint(-100, 100, shape, dtype=dtype)
    ((distribution, arguments),) = settings.get("values", {"normal": [0, 1]}).items()
    return getattr(torch.empty(shape), f"{distribution}_")(*arguments).to(dtype)


def cells(spec, form):
    inputs, attrs = spec.get("inputs", ["x"]), spec.get("attrs", [{}])
    if isinstance(inputs, list):
        inputs = {name: {} for name in inputs}
    if isinstance(attrs, dict):
        attrs = [dict(zip(attrs, values, strict=True)) for values in itertools.product(*attrs.values())]
    dtypes = form.get("dtypes", spec["dtypes"]) if isinstance(form, dict) else spec["dtypes"]
    dtypes = ["float32", "float16", "bfloat16"] if dtypes == ["floats"] else dtypes
    for dtype, row, values in itertools.product(dtypes, spec["shapes"], attrs):
        sizes = values | row if isinstance(row, dict) else row
        tensors = {name: make(settings, sizes, getattr(torch, dtype)) for name, settings in inputs.items()}
        yield tensors, {name: float(value) if isinstance(value, str) else value for name, value in values.items()}


def results(function, inputs, attrs, spec):
    inputs = {name: tensor.clone() for name, tensor in inputs.items()}
    if "grad" in spec["variants"]:
        wanted = [name for name, settings in spec["inputs"].items() if settings.get("grad", True)]
        leaves = [inputs[name].requires_grad_() for name in wanted if inputs[name].is_floating_point()]
        out = function(inputs, attrs)
        upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(out.dtype)
        return out, *torch.autograd.grad(out, leaves, upstream)
    out = function(inputs, attrs)
    if isinstance(spec.get("outputs"), dict):
        # A careful author leaves out indices that ties make ambiguous, which are the outputs with a `check`.
        return [part for part, settings in zip(out, spec["outputs"].values(), strict=True) if "check" not in settings]
    return out


def failure(name):
    """The first failure of the kernel `op/kernel`, or None."""
    torch.manual_seed(0)
    op, kernel_name = name.split("/")
    spec = yaml.safe_load((HERE / f"{op}.yaml").read_text(encoding="utf-8"))
    form = spec["kernels"][kernel_name]
    kernel, golden = load(form), load(spec["golden"])
    for inputs, attrs in cells(spec, form):
        wanted = results(golden, inputs, attrs, spec)
        try:
            torch.testing.assert_close(results(kernel, inputs, attrs, spec), wanted)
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
