"""The caller's kernel and golden, as functions of a spec's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from opspec.execute.invocation import results_of
from opspec.matching.arguments import Arguments
from opspec.oracle.reference import Outputs
from opspec.tensors import CPU
from opspec.verdict import stop


def _apart(results: Outputs, inputs: Sequence[Tensor]) -> Outputs:
    """The results that are no view of these inputs."""
    storages = {t.untyped_storage().data_ptr() for t in inputs}
    return {
        path: t
        for path, t in results.items()
        if t.layout != torch.strided or t.untyped_storage().data_ptr() not in storages
    }


class Call:
    def __init__(self, arguments: Arguments, writes: Sequence[str]) -> None:
        self.arguments, self.writes, self.default_device = arguments, writes, torch.get_default_device()
        self.in_inference = torch.is_inference_mode_enabled()
        self.earlier: list[Tensor] = []  # what the kernel's last call returned

    def golden(self, given: Sequence[Tensor]) -> Any:
        return self._results(given, golden=True)

    def kernel(self, given: Sequence[Tensor]) -> Any:
        """A second call on the same values leaves the same bits in a shared buffer, so only its version tells."""
        versions = [t._version for t in self.earlier]
        returned = self._results(given, golden=False)
        if versions != [t._version for t in self.earlier]:
            message = "a second call overwrote what the first had returned: they share a buffer"
            raise stop("unstable", message, "shared buffer", "shared_buffer")
        self.earlier = [t for t in _apart(results_of(returned), given).values() if not t.is_inference()]
        return returned

    def _results(self, given: Sequence[Tensor], golden: bool) -> Any:
        """What was returned, and then what was written."""
        tensors = self.arguments.tensors
        inputs = dict(zip(tensors, given, strict=True))
        for name, t in inputs.items():
            if name in self.writes and t.requires_grad:
                inputs[name] = t.data.copy_(t.clone())  # autograd lets no leaf be changed in place
            elif name not in self.writes and tensors[name].requires_grad and not t.requires_grad:
                inputs[name] = t.detach().requires_grad_()  # the function may take gradients itself
        written = [inputs[name] for name in self.writes]
        versions = [t._version for t in written]
        # Only in the caller's inference mode may a kernel write to a workspace that was made there.
        inference = self.in_inference and not golden and not any(t.requires_grad for t in given)
        with (
            nullcontext() if self.default_device == CPU else self.default_device,
            torch.inference_mode() if inference else nullcontext(),
        ):
            returned = self.arguments.call(inputs, golden)
        if not written:
            return returned
        results = results_of(returned)
        if golden and len(results) >= len(written) and versions == [t._version for t in written]:
            return results  # a golden may return what the kernel has to write
        return _apart(results, written), written
