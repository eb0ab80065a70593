"""Where a variant can apply, and which variants a kernel gets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from opspec.backends.protocol import Form
from opspec.backends.registry import backends
from opspec.dtypes import is_inexact
from opspec.plan.sizes import Frame, Sizes
from opspec.spec.variants import BASE, CROSSES, LAYOUTS, Variant, expanded, named

_SHAPES_NEEDED: Mapping[str, Callable[[tuple[int, ...]], bool]] = {
    "transposed": lambda shape: len(shape) >= 2,
    "padded": lambda shape: len(shape) >= 2,
    "channels_last": lambda shape: len(shape) in (4, 5),
    "strided": lambda shape: max(shape, default=0) > 1,
    "expanded": lambda shape: max(shape, default=0) > 1,
    "misaligned": lambda shape: True,
}
_DTYPES_NEEDED: Mapping[str, Callable[[str], bool]] = {
    "tiny": is_inexact,
    "negative": lambda dtype: not dtype.startswith(("uint", "bool")),
    **dict.fromkeys(("offset", "wide", "ties"), lambda dtype: dtype != "bool"),
}

# How a kernel came by a variant.
Reason = tuple[Variant, ...] | None  # None: in its own right. Else as a cross of `all`, unless one of these applies


def fits_dtypes(variant: Variant, frame: Frame) -> bool:
    dtypes, inputs = frame.typing.dtypes, frame.spec.op.inputs
    if variant.grad and not any(each.grad and is_inexact(dtypes[each.name]) for each in inputs):
        return False
    suits = _DTYPES_NEEDED.get(variant.values or "", bool)
    # A `domain` admits no NaN. Integers get bit patterns instead.
    barred = [each.name for each in inputs if variant.values == "nan" and each.domain and is_inexact(dtypes[each.name])]
    return not variant.values or any(
        each.vary and each.name not in barred and suits(dtypes[each.name]) for each in inputs
    )


def fits_shapes(variant: Variant, sizes: Sizes) -> bool:
    return not variant.layout or any(_SHAPES_NEEDED[variant.layout](sizes.shapes[name]) for name in sizes.frame.inputs)


def variants_of(form: Form | None, words: Iterable[str], added: Iterable[Variant]) -> dict[Variant, Reason]:
    pointers = form is not None and backends()[form.backend].pointers
    dense = pointers and form is not None and ".stride(" not in (form.args or "").replace(" ", "")

    def takes(variant: Variant) -> bool:
        strided = variant.layout in LAYOUTS and variant.layout != "misaligned"
        return not (dense and strided) and not (pointers and variant.grad)

    wanted = [BASE]
    for word in words:
        from_all = "all" in word.split("+")
        wanted += (each for each in named(word) if not (pointers and from_all and each.shape == "broadcast"))
    found: dict[Variant, Reason] = dict.fromkeys(filter(takes, [*wanted, *added]))
    for line in CROSSES if "all" in words else ():
        choices = list(filter(takes, expanded(line)))
        for rank, variant in enumerate(choices):
            found.setdefault(variant, tuple(choices[:rank]))
    return found
