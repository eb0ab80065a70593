"""One sample: the inputs of a workload, from a `SampleSpec` and a seed."""

from __future__ import annotations

import hashlib
import inspect
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opspec.containers import Values, mapped
from opspec.expr.references import is_reference, resolve
from opspec.expr.runtime import BUILT_IN, evaluate, realised, torch_dtype
from opspec.inputs.contracts import is_moderate, under_contract
from opspec.inputs.quantize import with_unequal_blocks
from opspec.inputs.sample_specs import LARGE, SampleSpec, is_large
from opspec.inputs.sampler import Sampler, usual
from opspec.inputs.structured import Structured
from opspec.inputs.value_styles import ORDINARY, Ordinary, Style
from opspec.plan.applicability import takes_layout
from opspec.plan.case import Workload
from opspec.spec.op import Input, ValueSource
from opspec.spec.structures import Number
from opspec.tensors import CPU, extent, fill_view, inexact, name_of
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
    structured = Structured(workload, sample_spec.style.skew, seed, device) if workload.op.special_inputs else None
    made: dict[str, Any] = structured.integers(device) if structured else {}
    plain = sample_spec.style is ORDINARY and not (workload.layout or edit or structured)
    for position, spec in enumerate(workload.op.inputs):
        shape, dtype = workload.shapes[spec.name], torch_dtype(workload.dtypes[spec.name])
        settled = spec.domain or spec.values or spec.nonzero
        if plain and not (settled or spec.strides or dtype.is_complex):
            made[spec.name] = usual(shape, dtype, generator)
            continue
        known = (
            workload_scope(workload, device, torch_dtype(workload.dtype)) | made if spec.domain or spec.values else {}
        )
        is_source = structured is not None and spec.name in structured.codes
        if spec.name in made:
            value = made[spec.name]
        else:
            shape = structured.shape(spec) if structured else shape
            attr_values = tuple(x for x in workload.attrs.values() if type(x) in (int, float) and math.isfinite(x))
            domain = spec.domain and (_number(spec.domain[0], known), _number(spec.domain[1], known))
            real = dtype.to_real() if dtype.is_complex else dtype
            sampler = Sampler(spec.name, shape, real, generator, position, seed, domain, spec.nonzero, attr_values)
            value = _filled(sampler, spec, sample_spec, known, dtype, workload.derived_shape).view(shape)
            if structured and is_source and sample_spec.style.make is ORDINARY.make and not settled:
                value = with_unequal_blocks(value, structured.blocks(spec.name, value), generator)
            if edit and spec.vary:
                value = edit(sampler, value)
            if structured:
                value = structured.unpacked(spec, under_contract(value, spec))
        lay = partial(_laid_out, workload, sample_spec, spec, position)
        made[spec.name] = value = lay(value)
        if spec.values and spec.values.form == "python":
            made[spec.name] = _computed(spec.values, {**known, spec.name: value}, seed + position, device)
        if structured and is_source:
            made |= structured.quantized(spec.name, made[spec.name])
            made[spec.name] = lay(made[spec.name])
        if spec.strides and not (workload.layout or workload.derived_shape):
            scope = workload_scope(workload, device, torch_dtype(workload.dtype)) | made
            made[spec.name] = _with_strides(made[spec.name], evaluate(spec.strides, scope))
    if not structured:
        return made
    for spec in _holding_garbage(workload, outputs=True):
        structured.add_garbage(spec, workload_scope(workload, device, torch_dtype(workload.dtype)) | made)
    return {name: made[name] for name in structured.inputs}


def _laid_out(workload: Workload, sample_spec: SampleSpec, spec: Input, position: int, value: Any) -> Any:
    chosen = sample_spec.laid_out is None or spec.name in sample_spec.laid_out
    if not (workload.layout and chosen) or not takes_layout(spec, workload.layout):
        return value
    layout = LAYOUTS[workload.layout]
    if layout.overlaps and (spec.name in written_inputs(workload) or not spec.vary):
        return value
    return mapped(lambda t: layout.lay(t, sample_spec.turn + position), value)


def _with_strides(t: Tensor, strides: Sequence[int] | None) -> Tensor:
    if strides is None:
        return t
    if len(strides) != t.ndim:
        raise ValueError(f"`strides` is {list(strides)}, and the shape is {list(t.shape)}")
    view = t.new_zeros(extent(t.shape, tuple(strides))).as_strided(t.shape, strides)
    fill_view(view, t)
    return view


def _holding_garbage(workload: Workload, *, outputs: bool) -> list[Input]:
    """The golden must leave an output's garbage as it is, so it gets that. It gets no other."""
    named = {output.name for output in workload.op.outputs}
    return [s for s in workload.op.special_inputs if (s.garbage or s.paged) and (s.name in named) == outputs]


def with_garbage(workload: Workload, sample_spec: SampleSpec, run_seed: int, values: Values) -> Values:
    """A sample as the kernel gets it. `values` stay as they are, for the golden."""
    for spec in _holding_garbage(workload, outputs=False) if workload.op.special_inputs else ():
        storage, device = values[spec.name].untyped_storage(), values[spec.name].device
        values = mapped(partial(_moved_to, storage.data_ptr(), storage.clone()), dict(values))
        seed = seed_of(workload.key, run_seed, sample_spec.number)
        scope = {**workload_scope(workload, device, torch_dtype(workload.dtype)), **values}
        Structured(workload, sample_spec.style.skew, seed, device).add_garbage(spec, scope)
    return values


def _moved_to(address: int, storage: torch.UntypedStorage, t: Tensor) -> Tensor:
    """A view of the storage at this address becomes the same view of another."""
    if t.layout != torch.strided or not t.numel() or t.untyped_storage().data_ptr() != address:
        return t
    return t.new_empty(0).set_(storage, t.storage_offset(), t.shape, t.stride())


def make_upstream(like: Tensor, sample_spec: SampleSpec, seed: int) -> Tensor:
    device = like.device if like.numel() >= LARGE else CPU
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
        return sampler.confined(_styled(sampler, spec, style, ordinary))

    if not dtype.is_complex:
        return part(False)
    real = part(False)
    sampler.position += 2
    return torch.complex(real, part(True))


def _styled(sampler: Sampler, spec: Input, style: Style, ordinary: Ordinary) -> Tensor:
    if spec.vary == "row":
        values = ordinary()
        row = sampler.struck_row(values)
        row[:] = style.make(replace(sampler, shape=(sampler.row,)), row.clone)
    else:
        values = style.make(sampler, ordinary)
    if spec.finite and sampler.floating and style is not ORDINARY:
        kept = is_moderate(values) if isinstance(spec.structure, Number) else values.isfinite()
        values = values.where(kept, ordinary()).clamp_(*sampler.limits)
    return values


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
