"""One sample: the inputs of a workload, from a `SampleSpec` and a seed."""

from __future__ import annotations

import hashlib
import inspect
import math
import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opspec.expr.references import is_reference, resolve
from opspec.expr.runtime import BUILT_IN, evaluate, realised, torch_dtype
from opspec.inputs.sample_specs import SampleSpec, is_large
from opspec.inputs.sampler import Sampler, usual
from opspec.inputs.value_styles import ORDINARY
from opspec.plan.case import Workload
from opspec.spec.op import Input, ValueSource
from opspec.tensors import CPU, inexact, mapped, name_of
from opspec.variants.layouts import LAYOUTS
from opspec.verdict import stop

Edit = Callable[[Sampler, Tensor], Tensor]  # replaces what an input that may vary holds, before it is laid out


@cache
def _shared_scope(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    return {**BUILT_IN, "dtype": dtype, "__precision": dtype, "itemsize": dtype.itemsize, "device": str(device)}


def workload_scope(workload: Workload, device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    """The names that a workload gives every expression."""
    scope = _shared_scope(device, dtype).copy()
    scope["variant"], scope["suite"] = workload.variant, workload.op.suite
    scope.update(realised({**workload.symbols, **workload.attrs} if workload.attrs else workload.symbols))
    return scope


def seed_of(*words: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(words).encode(), digest_size=7).digest(), "little")


@cache
def _generator(device: torch.device) -> torch.Generator:
    return torch.Generator(device)


def written_inputs(workload: Workload) -> set[str]:
    """The inputs that a kernel may write to."""
    named = {output.name for output in workload.op.outputs}
    return {spec.name for spec in workload.op.inputs if spec.scratch or spec.name in named}


def make_inputs(
    workload: Workload, sample_spec: SampleSpec, run_seed: int, device: torch.device, edit: Edit | None = None
) -> dict[str, Any]:
    """Small tensors are made on the host, so that every device sees the same data."""
    device = device if device != CPU and is_large(workload) else CPU
    seed = seed_of(workload.key, run_seed, sample_spec.number)
    generator = _generator(device).manual_seed(seed)
    made: dict[str, Any] = {}
    for position, spec in enumerate(workload.op.inputs):
        shape, dtype = workload.shapes[spec.name], torch_dtype(workload.dtypes[spec.name])
        settled = spec.domain or spec.values or spec.nonzero
        if sample_spec.style is ORDINARY and not (settled or workload.layout or edit or dtype.is_complex):
            made[spec.name] = usual(shape, dtype, generator)
            continue
        attr_values = tuple(x for x in workload.attrs.values() if type(x) in (int, float) and math.isfinite(x))
        known = (
            workload_scope(workload, device, torch_dtype(workload.dtype)) | made if spec.domain or spec.values else {}
        )
        domain = spec.domain and (_number(spec.domain[0], known), _number(spec.domain[1], known))
        real = dtype.to_real() if dtype.is_complex else dtype
        sampler = Sampler(spec.name, shape, real, generator, position, seed, domain, spec.nonzero, attr_values)
        tensor = _filled(sampler, spec, sample_spec, known, dtype, workload.derived_shape).view(shape)
        if edit and spec.vary:
            tensor = edit(sampler, tensor)
        if workload.layout and (sample_spec.laid_out is None or spec.name in sample_spec.laid_out):
            layout = LAYOUTS[workload.layout]
            barred = layout.overlaps and (spec.name in written_inputs(workload) or not spec.vary)
            tensor = tensor if barred else layout.lay(tensor, sample_spec.turn + position)
        made[spec.name] = tensor
        if spec.values and spec.values.form == "python":
            made[spec.name] = _computed(spec.values, {**known, spec.name: tensor}, seed + position, device)
    return made


def make_upstream(like: Tensor, sample_spec: SampleSpec, seed: int) -> Tensor:
    device = like.device if like.numel() >= 2**22 else CPU
    work = torch.complex128 if like.is_complex() else torch.float32
    drawn = torch.randn(like.shape, dtype=work, device=device, generator=_generator(device).manual_seed(seed))
    return LAYOUTS[sample_spec.upstream].lay(drawn.to(like.dtype), 0) if sample_spec.upstream else drawn.to(like.dtype)


def _number(value: Any, scope: dict[str, Any]) -> Any:
    number = evaluate(value, scope) if isinstance(value, str) else value
    return number.item() if isinstance(number, Tensor) else number


def _filled(
    sampler: Sampler,
    spec: Input,
    sample_spec: SampleSpec,
    scope: dict[str, Any],
    dtype: torch.dtype,
    resized: bool,
) -> Tensor:
    if not sampler.count:
        return torch.empty(0, dtype=dtype, device=sampler.generator.device)
    style = sample_spec.style if spec.vary and sample_spec.styled in (None, spec.name) else ORDINARY

    def part(imaginary: bool) -> Tensor:
        ordinary = sampler.ordinary
        if spec.values and spec.values.form != "python":
            ordinary = partial(_given, sampler, spec.values, scope, imaginary, resized)
        return sampler.confined(style.make(sampler, ordinary))

    if not dtype.is_complex:
        return part(False)
    real = part(False)
    sampler.position += 2
    return torch.complex(real, part(True))


def _given(sampler: Sampler, values: ValueSource, scope: dict[str, Any], imaginary: bool, resized: bool) -> Tensor:
    """What the spec says that the input holds."""
    if values.form == "file":
        array = np.load(values.data[0], allow_pickle=False)
        if array.size != sampler.count and not resized:
            raise ValueError(f"{values.data[0]} holds {array.size} values, but {sampler.name} has {sampler.count}")
    else:
        numbers = [_number(item, scope) for item in values.data]
        if values.form == "uniform" and not sampler.floating:
            least, most = sampler.limits
            return sampler.integers(math.ceil(max(numbers[0], least)), math.floor(min(numbers[1], most)))
        if values.form == "uniform":
            return sampler.uniform(*numbers)
        if values.form == "normal":
            drawn = sampler.normal(*numbers)
            return drawn if sampler.floating else drawn.round_().clamp_(*map(float, sampler.limits)).long()
        array = np.array(numbers)
    if not sampler.floating and not np.isfinite(array).all():
        raise stop("input", f"the values of {sampler.name} hold inf or NaN, which {name_of(sampler.dtype)} cannot")
    items = torch.as_tensor(np.array(array.imag if imaginary else array.real).ravel()).to(sampler.tensor(()))
    return items.repeat(-(-sampler.count // len(items)))[: sampler.count]


def _computed(values: ValueSource, scope: dict[str, Any], seed: int, device: torch.device) -> Any:
    torch.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)
    (text,) = values.data
    with device:
        value = resolve(text, values.folder) if is_reference(text, scope) else evaluate(text, scope)
        if callable(value):
            value = value(**{name: scope[name] for name in inspect.signature(value).parameters if name in scope})
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    return mapped(lambda t: t.detach() if inexact(t.dtype) and (t is value or t.requires_grad) else t, value)
