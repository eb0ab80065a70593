"""The variants that change values, and the inputs that each applies to. `inputs/value_styles.py` makes the values."""

from collections.abc import Callable

from opspec.dtypes import ITEMSIZE, is_inexact

# Whether the variant suits an input of this dtype, which has a `domain` or not.
VALUES: dict[str, Callable[[str, bool], bool]] = {
    "inf": lambda dtype, bounded: True,
    "nan": lambda dtype, bounded: not (bounded and is_inexact(dtype)),  # integers get bit patterns instead
    "special": lambda dtype, bounded: True,
    "wide": lambda dtype, bounded: dtype != "bool",
    "tiny": lambda dtype, bounded: is_inexact(dtype),
    "offset": lambda dtype, bounded: dtype != "bool",
    "negative": lambda dtype, bounded: not dtype.startswith(("uint", "bool")),
    "ties": lambda dtype, bounded: dtype != "bool",
    "exact": lambda dtype, bounded: is_inexact(dtype) and not bounded,
    "skewed": lambda dtype, bounded: False,  # it is for indices and block tables alone
    "one_row": lambda dtype, bounded: is_inexact(dtype),
    "every": lambda dtype, bounded: ITEMSIZE[dtype] <= 2 and dtype != "bool",
}
