"""Runs a PyPTO kernel: through PyPTO's graph verifier on the host, or on an NPU."""

from __future__ import annotations

import copy
import os
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from opspec.backends import timing
from opspec.backends.protocol import Call, Form
from opspec.backends.pypto.setup import contained, load_calculator
from opspec.backends.python.caller import Caller
from opspec.backends.python.frameworks.closure import Args, Keywords
from opspec.expr import importer, references
from opspec.verdict import skip, stop

with contained():
    import pypto
    from pypto.frontend.parser.entry import JitCallableWrapper


class PyPTOKernel:
    def __init__(self, form: Form, device: torch.device) -> None:
        self.caller, self.on_npu = Caller(form, device), device.type == "npu"
        self.function = references.resolve(form.target, form.folder)
        self.is_jit = isinstance(self.function, JitCallableWrapper)
        if not self.on_npu:
            load_calculator()
        elif not os.environ.get("ASCEND_HOME_PATH"):  # PyPTO would then simulate, and compute nothing
            raise skip("PyPTO finds CANN through ASCEND_HOME_PATH, which is not set: source CANN's set_env.sh")

    def bind(self, call: Call) -> Callable[[], None]:
        importer.enter(self.caller.roots)
        args, keywords = self.caller.arguments(call)
        if self.caller.form.args is None:
            args = tuple({**call.inputs, **call.outputs}.values())
        self.caller.check(self.function._original_func if self.is_jit else self.function, args, keywords, call)

        def launch() -> None:
            if not (self.on_npu and self.is_jit):
                timing.stand_in = "PyPTO's compiler" if self.on_npu else "PyPTO's simulator"
            with contained():
                Runner(self.function, self.is_jit, self.on_npu).run(args, keywords)

        return launch


class Runner:
    """Runs a function on torch's tensors. A dump copies this class; repro.py.jinja has the imports that it may use."""

    def __init__(self, function: Any, is_jit: bool, on_npu: bool) -> None:
        self.function, self.is_jit, self.on_npu = function, is_jit, on_npu

    def run(self, args: Args, keywords: Keywords) -> None:
        with tempfile.TemporaryDirectory(prefix="opspec-") as folder:
            os.environ["TILE_FWK_OUTPUT_DIR"] = folder  # or PyPTO writes to ./output
            if self.on_npu and self.is_jit:
                self.function._runtime_options["run_mode"] = pypto.RunMode.NPU.value  # SIM would compute nothing
                self.function(*args, **keywords)
            else:
                self._through_host(args, keywords, Path(folder))

    def _through_host(self, args: Args, keywords: Keywords, folder: Path) -> None:
        copies: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

        def to_host(tensor: torch.Tensor) -> torch.Tensor:
            # PyPTO has no tensors without dimensions. An output is copied too, so that unwritten elements show.
            host = tensor.detach().reshape(tensor.shape or 1).to("cpu", copy=True).contiguous()
            return copies.setdefault(id(tensor), (tensor, host))[1]

        args, keywords = torch.utils._pytree.tree_map_only(torch.Tensor, to_host, (args, keywords))
        hosts = [host for _, host in copies.values()]
        pypto.pypto_impl.Reset()  # without this, the second function in a process crashes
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
        args, keywords = torch.utils._pytree.tree_map_only(
            torch.Tensor, lambda host: symbols[id(host)], (args, keywords)
        )
        tensors = tuple(symbols.values())
        ready(tensors)
        opener = pypto.function
        with opener("opspec", *tensors):
            pypto.function = lambda *_: nullcontext()  # functions cannot nest, so one that the kernel opens joins ours
            try:
                for _ in pypto.loop(1, name="opspec_loop"):  # a kernel need not have a loop, but a graph must
                    self.function(*args, **keywords)
            finally:
                pypto.function = opener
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
            jit._setup_verify_data = ready  # PyPTO's version fetches the data from a device, and gets zeros
            with pypto.options("jit_scope"):
                jit.compile(hosts, declared)
        else:
            self._trace(args, keywords, hosts, ready)
        for index, host in enumerate(hosts):
            _read_result(folder, index, host)


def _read_result(folder: Path, index: int, host: torch.Tensor) -> None:
    """The verifier gives its results only as files, and raises nothing if it has none."""
    if not host.numel():
        return
    files = list(folder.glob(f"verify*/tensor_graph/tensor_graph~{index}~[0-9]*.data"))
    if [file.stat().st_size for file in files] != [host.nbytes]:
        raise stop("load", f"PyPTO's verifier gave no result for tensor argument {index + 1}", "no result from PyPTO")
    _bytes(host).copy_(torch.frombuffer(bytearray(files[0].read_bytes()), dtype=torch.uint8))


def _bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous().view(-1).view(torch.uint8) if tensor.numel() else torch.zeros(0, dtype=torch.uint8)
