"""Keeps a golden on the host when the run's device has no float64, wherever the golden's own code puts tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from opspec.backends import launching
from opspec.containers import leaves, mapped
from opspec.oracle.dispatch_modes import WIDER, Mode
from opspec.tensors import CPU


class HostGolden(Mode):
    """A golden may name the device, or hold weights that lie there. Computed there, its float64 would be float32."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device

    def __enter__(self) -> Any:
        launching.golden_on_host = True
        return super().__enter__()  # type: ignore[no-untyped-call]

    def __exit__(self, *exception: Any) -> None:
        launching.golden_on_host = False
        super().__exit__(*exception)  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(kwargs.get("device"), "type", None) == self.device.type:
            kwargs = {**kwargs, "device": CPU}
        if func.is_view:
            return func(*args, **kwargs)
        # A copy of a tensor that is written to would lose what was written.
        if not self._writes_on_device(func, args, kwargs) and any(self._is_there(t) for _, t in leaves((args, kwargs))):
            args, kwargs = mapped(lambda t: t.cpu() if self._is_there(t) else t, (args, kwargs))
        try:
            return func(*args, **kwargs)
        except NotImplementedError as error:
            if "from the 'CPU' backend" not in str(error) or func._schema.is_mutable:
                raise
        return self._on_device(func, args, kwargs)

    def _is_there(self, t: Tensor) -> bool:
        return t.device.type == self.device.type

    def _writes_on_device(self, func: Any, args: Any, kwargs: dict[str, Any]) -> bool:
        if not func._schema.is_mutable:
            return False
        parameters = func._schema.arguments
        given = dict(zip((each.name for each in parameters), args, strict=False)) | kwargs
        written = [given.get(each.name) for each in parameters if each.is_write]
        return any(self._is_there(t) for _, t in leaves(written))

    def _on_device(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """A vendor's op may exist only there. Refusing float64 makes the oracle use the case's own dtypes."""
        if any(t.dtype in WIDER.values() for _, t in leaves((args, kwargs))):
            raise RuntimeError(f"{func} runs only on {self.device.type}, which has no float64")
        args, kwargs = mapped(lambda t: t.to(self.device), (args, kwargs))
        return mapped(Tensor.cpu, func(*args, **kwargs))
