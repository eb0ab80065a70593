"""One data set: the inputs of a cell, from a recipe and a seed."""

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

from opspec.backends.references import is_reference, resolve
from opspec.expr.runtime import BUILT_IN, evaluate, realised, torch_dtype
from opspec.inputs.recipes import Recipe, is_large
from opspec.inputs.source import Source, usual
from opspec.plan.case import Cell
from opspec.spec.model import Input, Values
from opspec.tensors import CPU, inexact, name_of
from opspec.variants.layouts import LAYOUTS
from opspec.variants.values import ORDINARY
from opspec.verdict import stop

Edit = Callable[[Source, Tensor], Tensor]  # replaces what an input that may vary holds, before it is laid out


@cache
def _shared_scope(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    return {**BUILT_IN, "dtype": dtype, "__precision": dtype, "itemsize": dtype.itemsize, "device": str(device)}


def cell_scope(cell: Cell, device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    """The names that a cell gives every expression."""
    scope = _shared_scope(device, dtype).copy()
    scope["variant"], scope["suite"] = cell.variant, cell.op.suite
    scope.update(realised({**cell.symbols, **cell.attrs} if cell.attrs else cell.symbols))
    return scope


def seed_of(*words: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(words).encode(), digest_size=7).digest(), "little")


@cache
def _generator(device: torch.device) -> torch.Generator:
    return torch.Generator(device)


def written_inputs(cell: Cell) -> set[str]:
    """The inputs that a kernel may write to."""
    named = {output.name for output in cell.op.outputs}
    return {spec.name for spec in cell.op.inputs if spec.scratch or spec.name in named}


def make_inputs(
    cell: Cell, recipe: Recipe, run_seed: int, device: torch.device, edit: Edit | None = None
) -> dict[str, Any]:
    """Small tensors are made on the host, so that every device sees the same data."""
    device = device if device != CPU and is_large(cell) else CPU
    seed = seed_of(cell.key, run_seed, recipe.number)
    generator = _generator(device).manual_seed(seed)
    made: dict[str, Any] = {}
    for position, spec in enumerate(cell.op.inputs):
        shape, dtype = cell.shapes[spec.name], torch_dtype(cell.dtypes[spec.name])
        settled = spec.domain or spec.values or spec.nonzero
        if recipe.style is ORDINARY and not (settled or cell.layout or edit or dtype.is_complex):
            made[spec.name] = usual(shape, dtype, generator)
            continue
        landmarks = tuple(x for x in cell.attrs.values() if type(x) in (int, float) and math.isfinite(x))
        known = cell_scope(cell, device, torch_dtype(cell.dtype)) | made if spec.domain or spec.values else {}
        domain = spec.domain and (_number(spec.domain[0], known), _number(spec.domain[1], known))
        real = dtype.to_real() if dtype.is_complex else dtype
        source = Source(spec.name, math.prod(shape), real, generator, position, seed, domain, spec.nonzero, landmarks)
        tensor = _filled(source, spec, recipe, shape, known, dtype, cell.invented).view(shape)
        if edit and spec.vary:
            tensor = edit(source, tensor)
        if cell.layout and (recipe.laid_out is None or spec.name in recipe.laid_out):
            layout = LAYOUTS[cell.layout]
            barred = layout.overlaps and (spec.name in written_inputs(cell) or not spec.vary)
            tensor = tensor if barred else layout.lay(tensor, recipe.turn + position)
        made[spec.name] = tensor
        if spec.values and spec.values.form == "python":
            made[spec.name] = _computed(spec.values, {**known, spec.name: tensor}, seed + position, device)
    return made


def make_upstream(like: Tensor, recipe: Recipe, seed: int) -> Tensor:
    device = like.device if like.numel() >= 2**22 else CPU
    work = torch.complex128 if like.is_complex() else torch.float32
    drawn = torch.randn(like.shape, dtype=work, device=device, generator=_generator(device).manual_seed(seed))
    return LAYOUTS[recipe.upstream].lay(drawn.to(like.dtype), 0) if recipe.upstream else drawn.to(like.dtype)


def _number(value: Any, scope: dict[str, Any]) -> Any:
    number = evaluate(value, scope) if isinstance(value, str) else value
    return number.item() if isinstance(number, Tensor) else number


def _filled(
    source: Source,
    spec: Input,
    recipe: Recipe,
    shape: tuple[int, ...],
    scope: dict[str, Any],
    dtype: torch.dtype,
    resized: bool,
) -> Tensor:
    if not source.count:
        return torch.empty(0, dtype=dtype, device=source.generator.device)
    style = recipe.style if spec.vary and recipe.styled in (None, spec.name) else ORDINARY

    def part(imaginary: bool) -> Tensor:
        ordinary = source.ordinary
        if spec.values and spec.values.form != "python":
            ordinary = partial(_given, source, spec.values, scope, imaginary, resized)
        return source.confined(style.make(source, ordinary, shape[-1] if shape else 1))

    if not dtype.is_complex:
        return part(False)
    real = part(False)
    source.position += 2
    return torch.complex(real, part(True))


def _given(source: Source, values: Values, scope: dict[str, Any], imaginary: bool, resized: bool) -> Tensor:
    """What the spec says that the input holds."""
    if values.form == "file":
        array = np.load(values.data[0], allow_pickle=False)
        if array.size != source.count and not resized:
            raise ValueError(f"{values.data[0]} holds {array.size} values, but {source.name} has {source.count}")
    else:
        numbers = [_number(item, scope) for item in values.data]
        if values.form == "uniform" and not source.floating:
            least, most = source.limits
            return source.integers(math.ceil(max(numbers[0], least)), math.floor(min(numbers[1], most)))
        if values.form == "uniform":
            return source.uniform(*numbers)
        if values.form == "normal":
            drawn = source.normal(*numbers)
            return drawn if source.floating else drawn.round_().clamp_(*map(float, source.limits)).long()
        array = np.array(numbers)
    if not source.floating and not np.isfinite(array).all():
        raise stop("input", f"the values of {source.name} hold inf or NaN, which {name_of(source.dtype)} cannot")
    items = torch.as_tensor(np.array(array.imag if imaginary else array.real).ravel()).to(source.tensor(()))
    return items.repeat(-(-source.count // len(items)))[: source.count]


def _computed(values: Values, scope: dict[str, Any], seed: int, device: torch.device) -> Any:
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
    return value.detach() if isinstance(value, Tensor) and inexact(value.dtype) else value
