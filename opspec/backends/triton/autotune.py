"""Poisons outputs again after each autotuner trial, or one config could fill what the chosen one leaves unwritten."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

import torch
from triton.runtime.autotuner import Autotuner

from opspec.backends import launching


def install(interpret: bool) -> None:
    trial = Autotuner._bench

    def restoring_trial(self: Any, *args: Any, config: Any, **meta: Any) -> Any:
        if interpret:
            self.do_bench = _hashed_timer(self, {**dict(zip(self.arg_names, args, strict=False)), **meta}, config)
        tensors = [value for value in (*args, *meta.values()) if isinstance(value, torch.Tensor)]
        unwritten = [tensor.untyped_storage() for tensor in tensors if launching.is_blank(tensor)]
        poison = [storage.clone() for storage in unwritten]
        timing = trial(self, *args, config=config, **meta)
        for storage, saved in zip(unwritten, poison, strict=True):
            storage.copy_(saved)
        return timing

    Autotuner._bench = restoring_trial


def _hashed_timer(tuner: Any, arguments: dict[str, Any], config: Any) -> Callable[..., list[float]]:
    """Ranks configs by a hash of the tuning key: interpreted times mean nothing, and any config may win on a GPU."""
    key = [arguments.get(name) for name in tuner.keys if not isinstance(arguments.get(name), torch.Tensor)]
    key += [value.dtype for value in arguments.values() if isinstance(value, torch.Tensor)]
    rank = (tuner.configs.index(config) if config in tuner.configs else 0) + zlib.crc32(repr(key).encode())

    def do_bench(kernel_call: Callable[[], Any], quantiles: Any) -> list[float]:
        kernel_call()
        return [float(rank % len(tuner.configs))] * 3

    return do_bench
