import os
import time
from pathlib import Path

import torch


def cancels(x):
    """x itself, but only in float64. It puts its tensors on the run's device, as goldens written for one do."""
    device = torch.accelerator.current_accelerator() or "cpu"
    return (x.to(device) + torch.full((), 2.0**20, device=device).expand_as(x)) - 2.0**20


def overruns(x):
    out = torch.empty_like(x)
    out.as_strided((x.numel() + 1,), (1,)).fill_(0)
    return out.copy_(2 * x)


def grows(x):
    return x.new_empty(1).resize_(x.shape).copy_(2 * x)


def leaves_last(x):
    out = torch.empty_like(x, memory_format=torch.contiguous_format)
    out.view(-1)[:-1] = 2 * x.flatten()[:-1]
    return out


def tells_its_device(x):
    """It waits for a call on another device, so that one worker cannot take all the cases."""
    folder = Path(os.environ["DEVICES_FOLDER"])
    (folder / f"{x.device} with {torch.npu.current_device()} current").touch()
    while len([*folder.iterdir()]) < 2:
        time.sleep(0.01)
    return 2 * x


def begins_a_launch(x):
    """The stand-in has no Triton driver, so this makes only the call with which each launch begins."""
    from triton.compiler import CompiledKernel

    CompiledKernel.launch_metadata(None, (1,), 0, x)


def dropout(x, rescales):
    return x * (torch.rand_like(x) < 0.5) * (2 if rescales else 1)


def gather(x, at, pads):
    return x[at.long()] * (at >= 0) if pads else x[at.long()]
