"""A torch device named "npu", in host memory. `import torch` loads it if this folder is on the import path.

It has the habits of torch_npu that matter to opspec, and says nothing of real hardware:

- A cast to float64 gives float32.
- It refuses to mix its tensors with the host's.
- It has an op, `torch.ops.npu.twice`, that exists on no other device.
- Once used, it does not work in a forked child.
- With STAND_IN_IMPORTS=triton, it imports Triton while torch loads.

STAND_IN_COUNT is the number of devices.
"""

import ctypes
import importlib
import math
import os
import sys
from types import ModuleType

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

aten, HOST = torch.ops.aten, torch.device("cpu")
DLPACK_PLUG_IN, DLPACK_DEVICE_OFFSET = 12, 8
# They touch no data, so the CPU's own code serves.
VIEWS = "as_strided view _reshape_alias unfold view_as_real view_as_complex"
VIEWS += " set_.source_Storage set_.source_Storage_storage_offset set_.source_Tensor"
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_libraries = []  # torch forgets what a library registered once it is collected
_state = {"index": 0, "pid": None}


def _use():
    _state["pid"] = _state["pid"] or os.getpid()
    if _state["pid"] != os.getpid():
        raise RuntimeError("the NPU was initialised before this process forked")


def _index(device):
    return _state["index"] if device is None or device.index is None else device.index


def _to_npu(t, index):
    """The same memory. DLPack is the one way to give a tensor another device from Python."""
    _use()
    capsule = torch.utils.dlpack.to_dlpack(t.detach().resolve_conj().resolve_neg())
    address = _capsule_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    (ctypes.c_int32 * 2).from_address(address + DLPACK_DEVICE_OFFSET)[:] = DLPACK_PLUG_IN, index
    return torch.from_dlpack(capsule)


def _to_host(t):
    """The same memory, for as long as `t` lives."""
    if t.is_cpu:
        return t
    storage = torch._C._construct_storage_from_data_pointer(
        t.untyped_storage().data_ptr(), HOST, t.untyped_storage().nbytes()
    )
    host = torch.empty(0, dtype=t.dtype, device=HOST).set_(storage, t.storage_offset(), t.shape, t.stride())
    torch._C._set_conj(host, t.is_conj())
    torch._C._set_neg(host, t.is_neg())
    return host


def _on_host(op, *args, **kwargs):
    tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
    if any(t.is_cpu and t.ndim for t in tensors) and "index" not in op.__name__:
        raise RuntimeError(f"{op}: expected all tensors to be on the same device")
    index = _index(next((t.device for t in tensors if not t.is_cpu), kwargs.get("device")))
    # An `out` without elements has yet to get its size, which borrowed memory would not allow.
    hosts = {id(t): _to_host(t) if t.numel() else torch.empty(t.shape, dtype=t.dtype, device=HOST) for t in tensors}
    given = tree_map_only(torch.Tensor, lambda t: hosts[id(t)], (args, kwargs))
    result = op(*given[0], **given[1] | ({"device": HOST} if "device" in kwargs else {}))
    for t in tensors:
        if t.shape != hosts[id(t)].shape:
            t.set_(_to_npu(hosts[id(t)], index))
    originals = {id(hosts[id(t)]): t for t in tensors}
    return tree_map_only(torch.Tensor, lambda t: originals[id(t)] if id(t) in originals else _to_npu(t, index), result)


def _cast(t, *, dtype=None, device=None, **options):
    if dtype == torch.float64 != t.dtype and device is None:
        dtype = torch.float32
    made = aten._to_copy(_to_host(t), dtype=dtype, memory_format=options.get("memory_format"))
    return made if device == HOST else _to_npu(made, _index(device or t.device))


def _copy(source, target, non_blocking=False):
    _to_host(target).copy_(_to_host(source))
    return target


def _resize(t, size, memory_format=None):
    """As torch does, it grows into the rest of its storage if that is large enough."""
    if list(t.shape) == size:
        return t
    strides = torch.empty(size, device="meta").stride()
    if (t.storage_offset() + math.prod(size)) * t.itemsize <= t.untyped_storage().nbytes():
        return t.set_(t.untyped_storage(), t.storage_offset(), size, strides)
    return t.set_(_to_npu(_to_host(t).clone().resize_(size), t.device.index))


def _clone_storage(storage):
    whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    return whole.clone().untyped_storage()


def _register_ops():
    everything, ops = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL", "PrivateUse1")
    everything.fallback(_on_host, "PrivateUse1")
    as_cpu = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    for view in VIEWS.split():
        name, _, overload = view.partition(".")
        op = getattr(getattr(aten, name), overload or "default")
        ops.impl(view, lambda *args, op=op: op.redispatch(as_cpu, *args))
    for name, function in {"_to_copy": _cast, "_copy_from": _copy, "resize_": _resize}.items():
        ops.impl(name, function)
    vendor = torch.library.Library("npu", "DEF")
    vendor.define("twice(Tensor x) -> Tensor")
    vendor.impl("twice", lambda x: x + x, "PrivateUse1")
    _libraries.extend((everything, ops, vendor))


def _device_module():
    def memory(index):
        _use()
        return 2**33, 2**33

    module = sys.modules["torch.npu"] = ModuleType("torch.npu")
    vars(module).update(
        is_available=lambda: True,
        is_initialized=lambda: _state["pid"] is not None,
        device_count=lambda: int(os.environ.get("STAND_IN_COUNT", "1")),
        current_device=lambda: _state["index"],
        set_device=lambda index: _state.update(index=index),
        get_device_name=lambda index: "stand-in",
        mem_get_info=memory,
        manual_seed_all=lambda seed: None,  # its random ops use the host's generator
        _is_in_bad_fork=lambda: False,
    )
    return module


def install():
    torch.utils.backend_registration._setup_privateuseone_for_python_backend("npu", _device_module())
    # A device that is written in Python has no allocator, no way to wait, and no threads for autograd.
    torch.UntypedStorage.clone = _clone_storage
    torch._C._accelerator_synchronizeDevice = lambda index: _use()
    torch.autograd.set_multithreading_enabled(False)
    _register_ops()
    for name in os.environ.get("STAND_IN_IMPORTS", "").split():
        importlib.import_module(name)
