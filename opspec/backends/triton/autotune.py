"""An autotuner's trials: how their configs are compiled and timed, and what they leave in the outputs."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton.testing
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner

from opspec.backends import launching, timing
from opspec.backends.triton import compiling

# In milliseconds. Triton's own 25 and 100 are for each config and key, on a device that the workers must take turns at.
# Each config is still launched eight times or more, so a kernel that lacks `reset_to_zero` still goes wrong.
WARMUP, REPEAT = 1, 2


def install(interpret: bool) -> None:
    prune, trial = Autotuner.prune_configs, Autotuner._bench

    def noting_prune(self: Any, *args: Any, **keywords: Any) -> Any:
        self.opspec_untried = list(prune(self, *args, **keywords))
        return self.opspec_untried

    def restoring_trial(self: Any, *args: Any, config: Any, **meta: Any) -> Any:
        """Poisons outputs again afterwards, or one config could fill what the chosen one leaves unwritten."""
        tensors = [value for value in (*args, *meta.values()) if isinstance(value, torch.Tensor)]
        unwritten = [tensor.untyped_storage() for tensor in tensors if launching.is_blank(tensor)]
        poison = [storage.clone() for storage in unwritten]
        if interpret:
            self.do_bench = _hashed_timer(self, {**self.nargs, **meta}, config)
        elif driver.active.get_current_target().backend == "cuda":  # other compilers may not work in threads
            untried = vars(self).pop("opspec_untried", ())
            compiling.side_by_side(partial(_warm_up, self, each, args, meta) for each in untried)
            # What Triton stores on disk would choose the config for other programs too.
            if not (timing.wanted or getattr(self, "cache_results", False)):
                self.do_bench = partial(triton.testing.do_bench, warmup=WARMUP, rep=REPEAT)
        times = trial(self, *args, config=config, **meta)
        for storage, saved in zip(unwritten, poison, strict=True):
            storage.copy_(saved)
        return times

    Autotuner.prune_configs, Autotuner._bench = noting_prune, restoring_trial


def _warm_up(tuner: Any, config: Any, args: tuple[Any, ...], meta: dict[str, Any]) -> None:
    keywords = {**meta, **config.all_kwargs()}
    if config.pre_hook:  # it may set the block shape of a descriptor, which is compiled in
        config.pre_hook({**tuner.nargs, **keywords})
    tuner.fn.run(*args, **keywords | {"warmup": True})


def _hashed_timer(tuner: Any, arguments: dict[str, Any], config: Any) -> Callable[..., list[float]]:
    """Ranks configs by a hash of the tuning key: interpreted times mean nothing, and any config may win on a GPU."""
    key = [arguments.get(name) for name in tuner.keys if not isinstance(arguments.get(name), torch.Tensor)]
    key += [value.dtype for value in arguments.values() if isinstance(value, torch.Tensor)]
    rank = (tuner.configs.index(config) if config in tuner.configs else 0) + zlib.crc32(repr(key).encode())

    def do_bench(kernel_call: Callable[[], Any], quantiles: Any) -> list[float]:
        kernel_call()
        return [float(rank % len(tuner.configs))] * 3

    return do_bench
