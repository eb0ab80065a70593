"""Usage: cumsum.py DTYPE COLUMNS INPUT.bin OUTPUT.bin"""

import sys
from array import array
from itertools import accumulate
from pathlib import Path


def wrapping_add(a, b):
    return (a + b + 2**63) % 2**64 - 2**63


dtype, columns, source, target = sys.argv[1:]
code, add = {"float32": ("f", float.__add__), "int64": ("q", wrapping_add)}[dtype]
width = max(int(columns), 1)

x = array(code, Path(source).read_bytes())
out = array(code)
for start in range(0, len(x), width):
    out.extend(accumulate(x[start : start + width], add))
Path(target).write_bytes(out.tobytes())
