"""The `pypto` form: computed by PyPTO's graph verifier on the host, or launched on an NPU."""

from __future__ import annotations

import copy
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch

from opspec.backends import timing
from opspec.backends.protocol import Call, Form, Kernel
from opspec.backends.pypto.setup import contained, load_calculator
from opspec.backends.python.caller import Args, Caller, Keywords
from opspec.expr import importer, references
from opspec.verdict import stop

with contained():
    import pypto
    from pypto.frontend.parser.entry import JitCallableWrapper


class _PyPTO:
    def __init__(self, form: Form, device: torch.device) -> None:
        self.caller, self.on_npu = Caller(form, device), device.type == "npu"
        self.function = references.resolve(form.target, form.folder)
        self.is_jit = isinstance(self.function, JitCallableWrapper)
        if not self.on_npu:
            load_calculator()

    def bind(self, call: Call) -> Callable[[], None]:
        importer.enter(self.caller.roots)
        args, keywords = self.caller.arguments(call)
        if self.caller.form.args is None:
            args = tuple({**call.inputs, **call.outputs}.values())
        self.caller.check(self.function._original_func if self.is_jit else self.function, args, keywords, call)
        if self.on_npu and self.is_jit:
            return lambda: self._launch_jit(args, keywords)
        return lambda: self._through_host(args, keywords)

    def _launch_jit(self, args: Args, keywords: Keywords) -> None:
        self.function._runtime_options["run_mode"] = pypto.RunMode.NPU.value  # SIM would compute nothing
        with _scratch():
            self.function(*args, **keywords)

    def _through_host(self, args: Args, keywords: Keywords) -> None:
        timing.stand_in = "PyPTO's compiler" if self.on_npu else "PyPTO's simulator"
        copies: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

        def to_host(tensor: torch.Tensor) -> torch.Tensor:
            # PyPTO has no tensors without dimensions. An output's copy keeps its poison.
            host = tensor.detach().reshape(tensor.shape or 1).to("cpu", copy=True).contiguous()
            return copies.setdefault(id(tensor), (tensor, host))[1]

        args, keywords = _mapped(to_host, (args, keywords))
        hosts = [host for _, host in copies.values()]
        with _scratch() as folder:
            pypto.pypto_impl.Reset()  # or its second function in a process crashes
            pypto.reset_options()
            if self.on_npu:
                self._run_on_npu(args, keywords, hosts)
            else:
                self._verify(args, keywords, hosts, folder)
        for tensor, host in copies.values():
            if not torch.equal(_bytes(tensor.cpu()), _bytes(host)):
                tensor.copy_(host.view(tensor.shape))

    def _trace(self, args: Args, keywords: Keywords, hosts: list[torch.Tensor], ready: Callable[[Args], None]) -> Args:
        """Record the kernel, which also compiles it. `ready` sees its PyPTO tensors just before."""
        symbols = {id(host): pypto.from_torch(host) for host in hosts}
        args, keywords = _mapped(lambda host: symbols[id(host)], (args, keywords))
        tensors = tuple(symbols.values())
        ready(tensors)
        with _only_function(tensors):
            for _ in pypto.loop(1, name="opspec_loop"):  # a kernel need not have a loop, but a graph must
                self.function(*args, **keywords)
        return tensors

    def _run_on_npu(self, args: Args, keywords: Keywords, hosts: list[torch.Tensor]) -> None:
        pypto.runtime._device_init()
        try:
            pypto.runtime._device_run_once_data_from_host(*self._trace(args, keywords, hosts, lambda tensors: None))
        finally:
            pypto.runtime._device_fini()

    def _verify(self, args: Args, keywords: Keywords, hosts: list[torch.Tensor], folder: Path) -> None:
        def ready(tensors: Args) -> None:
            pypto.set_host_options(compile_stage=pypto.CompStage.TENSOR_GRAPH)
            pypto.set_verify_options(
                enable_pass_verify=True,
                pass_verify_save_tensor=True,
                pass_verify_save_tensor_dir=str(folder),
                pass_verify_pass_filter=[],
            )
            # It saves only those tensors that it has something to compare with.
            pypto.set_verify_golden_data(list(tensors), [host.clone() for host in hosts])

        if self.is_jit:
            jit = copy.copy(self.function)
            hosts, jit.kwargs, declared = jit._parse_call_args(args, keywords)
            jit._setup_verify_data = ready  # its own fetches the data from a device, and gets zeros
            with pypto.options("jit_scope"):
                jit.compile(hosts, declared)
        else:
            self._trace(args, keywords, hosts, ready)
        for index, host in enumerate(hosts):
            _read_result(folder, index, host)


def _read_result(folder: Path, index: int, host: torch.Tensor) -> None:
    """The verifier leaves its results in files alone, and raises nothing if it had none."""
    if not host.numel():
        return
    files = list(folder.glob(f"verify*/tensor_graph/tensor_graph~{index}~[0-9]*.data"))
    if [file.stat().st_size for file in files] != [host.nbytes]:
        raise stop("load", f"PyPTO's verifier gave no result for tensor argument {index + 1}", "no result from PyPTO")
    _bytes(host).copy_(torch.frombuffer(bytearray(files[0].read_bytes()), dtype=torch.uint8))


def _bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous().view(-1).view(torch.uint8) if tensor.numel() else torch.zeros(0, dtype=torch.uint8)


def _mapped(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(change, item) for item in value)
    if type(value) is dict:
        return {key: _mapped(change, item) for key, item in value.items()}
    return change(value) if isinstance(value, torch.Tensor) else value


@contextmanager
def _only_function(tensors: Args) -> Iterator[None]:
    """Functions cannot nest, so one that the kernel opens itself joins this one."""
    function = pypto.function
    with function("opspec", *tensors):
        pypto.function = lambda *_: nullcontext()
        try:
            yield
        finally:
            pypto.function = function


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder for what PyPTO would write to ./output."""
    with tempfile.TemporaryDirectory(prefix="opspec-") as folder, contained():
        os.environ["TILE_FWK_OUTPUT_DIR"] = folder
        yield Path(folder)


def load(form: Form, device: torch.device) -> Kernel:
    return _PyPTO(form, device)
