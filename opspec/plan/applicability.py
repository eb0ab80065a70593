"""Where a variant can apply, and which variants a kernel gets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opspec.backends.protocol import Form
from opspec.backends.registry import backends
from opspec.dtypes import is_inexact
from opspec.plan.sizes import Frame, Sizes
from opspec.spec.op import Input, is_passed
from opspec.spec.structures import BlockTable, Codes, Indices, Lengths, Number, TensorList
from opspec.spec.variants import BASE, CROSSES, Variant, expanded, named
from opspec.variants.layouts import LAYOUTS, NOT_CONTIGUOUS
from opspec.variants.values import VALUES

# None for a variant that the spec asks for. A cross of `all` runs only where none of these earlier ones applies.
Preferred = tuple[Variant, ...] | None


def fits_dtypes(variant: Variant, frame: Frame) -> bool:
    dtypes, inputs = frame.typing.dtypes, frame.spec.op.inputs
    if variant.grad and not any(each.grad and is_inexact(dtypes[each.name]) for each in inputs):
        return False
    return not variant.values or any(each.vary and _suits(variant.values, each, dtypes[each.name]) for each in inputs)


def _suits(values: str, spec: Input, dtype: str) -> bool:
    if not spec.varies:
        return values == "skewed" and isinstance(spec.structure, Indices | BlockTable)
    if values == "every" and (spec.special or spec.vary == "row"):  # some values would be changed or left out
        return False
    if spec.finite and values in ("inf", "nan") and is_inexact(dtype):
        return False
    return VALUES[values](dtype, spec.domain is not None)


def fits_shapes(variant: Variant, sizes: Sizes) -> bool:
    return not variant.layout or any(map(LAYOUTS[variant.layout].fits, _laid_out(variant.layout, sizes)))


def takes_layout(spec: Input, layout: str) -> bool:
    """No kernel takes strides for lengths, and elements that share memory could keep no structure or contract."""
    return not (isinstance(spec.structure, Lengths | Number) or (LAYOUTS[layout].overlaps and spec.special))


def _laid_out(layout: str, sizes: Sizes) -> Iterator[tuple[int, ...]]:
    """The shapes of the tensors that get this layout."""
    special = sizes.frame.special
    sources = [each.structure.source.source for each in special.values() if isinstance(each.structure, Codes)]
    for name in sizes.frame.inputs:
        spec = special.get(name)
        if (spec and not takes_layout(spec, layout)) or (name in sources and not is_passed(name)):
            continue
        if spec and isinstance(spec.structure, TensorList):
            yield from spec.structure.shapes(lambda items: items.value(sizes))
        else:
            yield sizes.shapes[name]


def variants_of(form: Form | None, words: Iterable[str], added: Iterable[Variant]) -> dict[Variant, Preferred]:
    pointers = form is not None and backends()[form.backend].pointers
    dense = pointers and form is not None and ".stride(" not in (form.args or "").replace(" ", "")

    def takes(variant: Variant) -> bool:
        return not (dense and variant.layout in NOT_CONTIGUOUS) and not (pointers and variant.grad)

    wanted = [BASE]
    for word in words:
        from_all = "all" in word.split("+")
        wanted += (each for each in named(word) if not (pointers and from_all and each.shape == "broadcast"))
    found: dict[Variant, Preferred] = dict.fromkeys(filter(takes, [*wanted, *added]))
    for crosses in CROSSES if "all" in words else ():
        choices = list(filter(takes, expanded(crosses)))
        for rank, variant in enumerate(choices):
            found.setdefault(variant, tuple(choices[:rank]))
    return found
