"""Edits a sample's inputs as an example asks: cuts them from a larger sample, and makes their values simpler."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor

from opspec.inputs.generate import Edit, make_inputs
from opspec.inputs.sample_specs import SampleSpec
from opspec.inputs.sampler import Sampler
from opspec.repro.example import Example, Simplification
from opspec.tensors import computable, parts


def editor(example: Example, sample_spec: SampleSpec, seed: int, device: torch.device) -> Edit:
    uncut: dict[str, Tensor] = {}

    def keep(sampler: Sampler, t: Tensor) -> Tensor:
        uncut[sampler.name] = t.clone()
        return t

    def edit(sampler: Sampler, t: Tensor) -> Tensor:
        steps = [step for step in example.simplifications if step.name == sampler.name]
        if not t.numel() or not (steps or example.origin):
            return t
        if example.origin:
            if not uncut:
                state = sampler.generator.get_state()
                make_inputs(example.origin, sample_spec, seed, device, keep)
                sampler.generator.set_state(state)
            corner = example.corners[sampler.name]
            t.copy_(uncut[sampler.name][tuple(slice(at, at + size) for at, size in zip(corner, t.shape, strict=True))])
        for part in parts(t).view(t.numel(), -1).unbind(1):  # real, imaginary
            for step in steps:
                part[step.start : step.stop] = _simpler(part[step.start : step.stop], step, sampler)
            if sampler.domain or sampler.nonzero:  # a domain may depend on the sizes, as an index's does
                separate = replace(sampler, generator=torch.Generator(sampler.generator.device))
                part.copy_(separate.confined(part.to(sampler.work).clamp(*sampler.bounds())))
            steps = [step._replace(number=0) if step.how == "set" else step for step in steps]
        return t

    return edit


def _simpler(values: Tensor, step: Simplification, sampler: Sampler) -> Tensor:
    if step.how == "set":
        low, high = sampler.bounds()
        return sampler.tensor(min(max(step.number, low), high)).to(values.dtype)
    if not sampler.floating:
        return values.clone()
    if step.how == "whole":
        return computable(values).round().to(values.dtype)
    return sampler.tensor([float(f"{x:.{step.number}g}") for x in computable(values).tolist()]).to(values.dtype)
