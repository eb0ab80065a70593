"""The variants that check a kernel's properties."""

from __future__ import annotations

from collections.abc import Iterable

from opspec.spec.variants import Variant, named
from opspec.variants.properties import OF_GRADIENTS, PROPERTIES


def property_variants(variants: Iterable[Variant], promised: Iterable[str]) -> list[Variant]:
    """What a kernel with these variants gets for the properties that it promises, or that are among the variants."""
    labels = [variant.label for variant in variants]
    words = [*promised, *(label for label in labels if label in PROPERTIES)]
    words += [f"grad+{name}" for name in words if name in OF_GRADIENTS and "grad" in labels]
    return [variant for word in words for variant in named(word)]
