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

LARGE_COUNT, LARGE_REPEATS = scaled(2**27), 6

# On an H100, a float32 add of these sizes takes about 50 us, 200 us and over 1 ms.
TIMER_COUNTS = [scaled(count) for count in (3 * 2**22, 3 * 2**24, 2**28)]
