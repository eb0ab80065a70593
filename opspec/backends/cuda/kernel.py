"""Loads a CUDA kernel, and launches it on torch's current stream."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable

import torch
from cuda.bindings import driver

from opspec.backends.c.arguments import encoded, positional
from opspec.backends.c.kernel import NativeFunction, NativeKernel
from opspec.backends.cuda.build import DEVICE_TYPES, checked, cubin
from opspec.backends.protocol import Call, Form
from opspec.backends.python import source_of
from opspec.expr.runtime import evaluate
from opspec.verdict import skip, stop


class CudaKernel(NativeKernel):
    types = DEVICE_TYPES

    def __init__(self, form: Form, device: torch.device) -> None:
        if device.type != "cuda":
            raise skip("needs --device cuda")
        super().__init__(form)
        self.device = device

    def _load(self, name: str, call: Call) -> NativeFunction:
        major, minor = torch.cuda.get_device_capability(self.device)
        code = cubin(self.source(call), name, f"sm_{major}{minor}")
        with torch.cuda.device(self.device):
            torch.cuda.synchronize()  # makes torch's context this thread's
            module = checked(driver.cuModuleLoadData(code.image))
            return NativeFunction(name, checked(driver.cuModuleGetFunction(module, code.name.encode())), code.kinds)

    def _sizes(self, key: str, call: Call, count: int) -> list[int]:
        value = evaluate(source_of(self.form.options.get(key, 0)), call.scope)
        try:
            sizes = [operator.index(size) for size in (value if isinstance(value, list | tuple) else [value])]
        except TypeError:
            sizes = []
        if not 1 <= len(sizes) <= count or not all(0 <= size < 2**31 for size in sizes):
            expected = "one to three whole numbers" if count > 1 else "a whole number"
            raise stop("load", f"`{key}` must be {expected} from 0 to 2^31 - 1, but is {value!r}", f"bad `{key}`")
        return sizes + [1] * (count - len(sizes))

    def bind(self, call: Call) -> Callable[[], None]:
        name, handle, kinds = self.function(call)
        values = positional(self.form, call)
        slots = [ctypes.create_string_buffer(part, 8) for part in encoded(name, kinds, values, "cuda")]
        addresses = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
        grid, block = self._sizes("grid", call, 3), self._sizes("block", call, 3)
        (shared,) = self._sizes("shared", call, 1)
        if shared:
            # Needed above 48 KB. If the device has too little, the launch says so.
            attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.cuFuncSetAttribute(handle, attribute, shared)

        def launch(kept: object = (values, slots)) -> None:
            if 0 in grid:  # CUDA rejects an empty grid; whatever it should have written shows as unwritten
                return
            with torch.cuda.device(self.device):
                stream = torch.cuda.current_stream().cuda_stream
                (status,) = driver.cuLaunchKernel(handle, *grid, *block, shared, stream, ctypes.addressof(addresses), 0)
            if status:
                sizes = f"grid {grid}, block {block}, shared {shared}"
                raise RuntimeError(f"{status.name} at the launch of {name}\n{sizes}")

        return launch
