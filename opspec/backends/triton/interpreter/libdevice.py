"""CUDA's libdevice for the interpreter. Results are correctly rounded, so a GPU's may be a few ulps further off."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.language.extra import libdevice as portable

from opspec.backends.triton.interpreter.floats import Array
from opspec.verdict import skip


def _special(function: Callable[..., torch.Tensor]) -> Callable[[Array], Array]:
    return lambda x: function(torch.from_numpy(x)).numpy()


def _round_half_away(x: Array) -> Array:
    return np.where(np.abs(x - np.trunc(x)) == 0.5, x + np.copysign(0.5, x), np.rint(x))


def _bits(function: Callable[[int, int], int]) -> Callable[[Array], Array]:
    """A function of an integer's unsigned value and its width."""
    return lambda x: np.vectorize(function, otypes=[np.int32])(x.view(f"u{x.itemsize}").astype(object), 8 * x.itemsize)


_SAME_NAME = """ceil floor trunc rint sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh hypot
    fmod copysign signbit isnan isinf isfinite fabs abs ldexp"""
# By libdevice's own name, less the suffix that tells float from double. These compute in float64.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: _special(getattr(torch.special, name)) for name in ("erf", "erfc", "erfcx", "erfinv")},
    **{f"fast_{name}": getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "log2", "log10")},
    **dict.fromkeys(("pow", "powi", "fast_pow"), np.power),
    **dict.fromkeys(("exp10", "fast_exp10"), partial(np.power, 10.0)),
    **dict.fromkeys(("rsqrt", "frsqrt_rn"), lambda x: 1 / np.sqrt(x)),
    **dict.fromkeys(("nearbyint", "llrint", "float2int_rn", "double2int_rn"), np.rint),
    **dict.fromkeys(("round", "llround"), _round_half_away),
    **dict.fromkeys(("fdiv_rn", "ddiv_rn", "fast_fdivide"), np.divide),
    **dict.fromkeys(("fadd_rn", "dadd_rn"), np.add),
    **dict.fromkeys(("fsub_rn", "dsub_rn"), np.subtract),
    **dict.fromkeys(("fmul_rn", "dmul_rn"), np.multiply),
    **dict.fromkeys(("fsqrt_rn", "dsqrt_rn"), np.sqrt),
    **dict.fromkeys(("frcp_rn", "drcp_rn"), np.reciprocal),
    **dict.fromkeys(("fmaf", "fmaf_rn"), lambda x, y, z: x * y + z),
    "finite": np.isfinite,
    "llabs": np.abs,
    "scalbn": np.ldexp,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "fdim": lambda x, y: np.where(x <= y, 0.0, x - y),
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "lgamma": _special(torch.lgamma),
    "normcdf": _special(lambda x: torch.erfc(-x / 2**0.5) / 2),
    "normcdfinv": _special(torch.special.ndtri),
    "cyl_bessel_i0": _special(torch.special.i0),
    "cyl_bessel_i1": _special(torch.special.i1),
}
# These depend on how their arguments are stored.
_UNWIDENED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("int_as_float", "uint_as_float", "longlong_as_double"), lambda x: x.view(f"f{x.itemsize}")),
    **dict.fromkeys(("float_as_int", "float_as_uint", "double_as_longlong"), lambda x: x.view(f"i{x.itemsize}")),
    **dict.fromkeys(("popc", "popcll"), _bits(lambda value, width: value.bit_count())),
    **dict.fromkeys(("clz", "clzll"), _bits(lambda value, width: width - value.bit_length())),
    **dict.fromkeys(("ffs", "ffsll"), _bits(lambda value, width: (value & -value).bit_length())),
    "nextafter": np.nextafter,
}


def compute(symbol: str, args: Sequence[Array]) -> Array:
    full = symbol.removeprefix("__nv_")
    for name in (full, full.removesuffix("f"), full.removesuffix("d")):
        if name in _UNWIDENED:
            return np.asarray(_UNWIDENED[name](*args))
        if name in _FUNCTIONS:
            return np.asarray(_FUNCTIONS[name](*(x.astype(np.float64) if x.dtype.kind == "f" else x for x in args)))
    raise skip(f"Triton's interpreter has no libdevice function {symbol}")


def _missing(name: str, *args: Any, **keywords: Any) -> None:
    raise skip(f"Triton's interpreter has no libdevice function {name}")


def install(semantic: Any) -> None:
    """The portable module has only empty functions. CUDA's check their arguments' types, then call the builder."""
    cuda = importlib.import_module("triton.language.extra.cuda.libdevice")
    real = {name: partial(member, _semantic=semantic) for name, member in inspect.getmembers(cuda, tl.core.is_builtin)}
    vars(cuda).update(real)
    for name, _ in inspect.getmembers(portable, inspect.isfunction):
        setattr(portable, name, real.get(name) or partial(_missing, name))
