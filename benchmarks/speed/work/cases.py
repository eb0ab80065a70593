"""The grids that opspec and the hand-written tests both run. The runner sets the environment."""

import os

SCALE = float(os.environ["SPEED_SCALE"])
DEVICE = os.environ["SPEED_DEVICE"]


def scaled(count):
    return max(1, round(count * SCALE))


def first(values):
    return values[: scaled(len(values))]


INTEGER_OPS = ["bitwise_and", "bitwise_or", "bitwise_xor", "maximum"]
INTEGER_DTYPES = ["uint8", "int8", "int16", "int32", "int64"]
ROWS, COLUMNS = list(range(1, 26)), list(range(1, 41))
SMALL_COLUMNS = first(COLUMNS)

# More values of an attr, not more shapes, so that a case costs the same at both counts.
MILLION_DTYPES = ["int32", "int64"]
FEW_ALPHAS = list(range(scaled(50)))
MANY_ALPHAS = list(range(10 * len(FEW_ALPHAS)))

HALF_DTYPES = ["float16", "bfloat16"]
ROUNDING_SIZES = {"M": first([2, 17, 32, 64, 100, 128]), "N": first([32, 64, 100, 128, 200, 256])}
ROUNDING_INPUTS = {
    "matmul": {"a": ["M", "N"], "b": ["N", 96]},
    "rms_norm": {"x": ["M", "N"], "weight": ["N"]},
    "layer_norm": {"x": ["M", "N"], "weight": ["N"], "bias": ["N"]},
    "attention": {"q": [1, 2, "M", 32], "k": [1, 2, "N", 32], "v": [1, 2, "N", 32]},
}

FLOAT_DTYPES = ["float32", "float16", "bfloat16"]
# No size is 1 or a multiple of 16, so Triton compiles once for each kernel, dtype and config.
COMPILE_SHAPES = [[3, 37], [5, 781], [7, 2051]]
BLOCKS, WARPS = first([2048, 1024, 512, 256, 128, 64]), first([4, 2, 1])

LIBRARY = "gems" if DEVICE == "cuda" else "goldens"  # the module that has the kernels
LIBRARY_SIZES = first([{"M": 3, "N": 37}, {"M": 64, "N": 256}, {"M": 33, "N": 781}])
POSITIVE_OPS, POSITIVE = ["log", "rsqrt", "reciprocal", "div"], [0.1, 4.0]
_UNARY = "abs neg exp sin tanh sigmoid silu gelu relu log rsqrt reciprocal clamp triu tril"
_ALONG_ROWS = "sum mean amax norm cumsum softmax log_softmax"
_BINARY = "add sub mul div maximum minimum silu_and_mul"
LIBRARY_INPUTS = {
    **{op: {"x": ["M", "N"]} for op in f"{_UNARY} {_ALONG_ROWS}".split()},
    **{op: {"x": ["M", "N"], "y": ["M", "N"]} for op in _BINARY.split()},
    "rms_norm": {"x": ["M", "N"], "weight": ["N"]},
    "layer_norm": {"x": ["M", "N"], "weight": ["N"], "bias": ["N"]},
    "bmm": {
        "a": [2, "M", 256],
        "b": [2, 256, "N"],
    },  # its masked loads have no `other`, so no tile of the sum is partial
    "addmm": {"bias": [96], "a": ["M", "N"], "b": ["N", 96]},
}
LIBRARY_INPUTS = dict(first(sorted(LIBRARY_INPUTS.items())))
# In float32, the configs of the two products would take longer to compile than all the rest.
LIBRARY_DTYPES = {op: HALF_DTYPES if op.endswith("mm") else FLOAT_DTYPES for op in LIBRARY_INPUTS}

LARGE_COUNT, LARGE_REPEATS = scaled(2**27), 6

# On an H100, a float32 add of these sizes takes about 50 us, 200 us and over 1 ms.
TIMER_COUNTS = [scaled(count) for count in (3 * 2**22, 3 * 2**24, 2**28)]
