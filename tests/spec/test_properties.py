"""Any text gives cases or a spec error, never a traceback."""

import re
import shlex
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from opspec.expr.static import BUILT_IN
from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.plan.smaller_shapes import smaller
from opspec.spec.errors import Place, SpecError
from opspec.spec.expression import expression
from opspec.spec.load import load

quick = settings(
    max_examples=120, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

GOOD = """\
op: t
golden: {python: "torch.sum(x * w, dim)", promote: false}
kernels:
  a: {triton: k.py:f, grid: [cdiv(N, B)], args: "x, out, *x.stride()", config: {B: [1, 2]}, dtypes: half}
  b: {command: [./run, "{x}"], skip: [{when: N > 2, reason: r}]}
  c: k.py:f
inputs:
  x: {values: {normal: [0, 1]}}
  y: {values: [1, 2], domain: [0, N - 1], dtype: int8}
  w: {shape: [N, x.ndim], vary: false}
outputs: {out: {check: ["close(out, x)"], shape: [N]}, w.grad: {tolerance: {ulp: 1}}}
shapes: [{x: [2, N], y: (3, 1), N: 8 // itemsize, dim: 0}, {x: [5], y: [5], N: 2, dim: -1}]
dtypes: [float32, {x: half, out: float}]
attrs: {dim: [0], p: [[1, 2]]}
variants: [all, grad, huge]
tolerance: {half: {rtol: 1e-3}, default: exact, compute: tf32}
where: x.numel() < 99 or variant == "huge"
xfail: {when: dtype == half, reason: r, kind: crash}
suites: {one: {timeout: 5, tags: [a], requires: cuda}}
"""
PIECES = [
    "",
    "null",
    "[]",
    "{}",
    "[[]]",
    "()",
    "(,)",
    "''",
    "-1",
    "0",
    "1.5",
    "nan",
    "1e400",
    "9" * 400,
    "true",
    "x",
    "N",
]
PIECES += [
    "é",
    "[x]",
    "{x: 1}",
    "[{}]",
    "*a",
    "&a ",
    "<<",
    "x.shape",
    "min",
    "dtype",
    "~x/k.py:f",
    '"\\0"',
    "torch.half",
]
PIECES += [",", ":", "(", ")", "[", "]", "{", "}", "\n", "#", "'", '"', "\t", "\n---\n", "1j", "...", "b''", "math"]
TOKENS = re.findall(r"[\w.]+|\[[^][]*\]|\{[^{}]*\}|.|\n", GOOD), re.findall(r"[\w.]+|.|\n", GOOD)


def check(loader, data):
    path = loader.write("s.yaml", "")
    path.write_bytes(data)
    try:
        specs = load([path])
        groups = list(islice(matrix.checked_groups(specs, Selection(), "cpu"), 300))
    except SpecError as error:
        assert error.problems
        assert all(problem.place.line for problem in error.problems)
        return 0
    ids = [case.id for group in groups for case in group.cases]
    assert len(set(ids)) == len(ids)
    assert all(shlex.quote(each) == each for each in ids)
    assert all(
        type(size) is int and size >= 0
        for group in groups
        for shape in group.workload.shapes.values()
        for size in shape
    )
    for group in groups[:1]:
        assert all(each.workload.shapes != group.workload.shapes for each in smaller(specs[0], group, "cpu"))
    return len(ids)


def test_the_spec_that_is_damaged_below_is_good(loader):
    assert check(loader, GOOD.encode()) > 100


@quick
@given(st.binary() | st.text().map(str.encode))
def test_any_bytes(loader, data):
    check(loader, data)


@pytest.mark.parametrize("tokens", TOKENS, ids=["collections", "words"])
@quick
@given(edits=st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(PIECES)), min_size=1, max_size=2))
def test_a_damaged_spec(loader, tokens, edits):
    tokens = list(tokens)
    for place, piece in edits:
        tokens[place % len(tokens)] = piece
    check(loader, "".join(tokens).encode())


def combined(operators):
    return lambda inner: st.tuples(inner, st.sampled_from(operators), inner).map(lambda parts: f"({' '.join(parts)})")


ARITHMETIC = ["+", "-", "*", "//", "%", "&", "|", "<", "==", "and", "or", "if N else"]
ATOMS = ["0", "7", "10**30", "-1.5", "inf", "'a'", "(1, 2)", "None", "N", "min", "half", "min(N, 2)", "math.sqrt(-N)"]


@quick
@given(st.recursive(st.sampled_from(["1", "7", "-3", "2.5", "N", "max(N, 2)"]), combined(ARITHMETIC)))
def test_arithmetic_agrees_with_python(source):
    scope = {**BUILT_IN, "N": 5}
    compiled = expression(source, Place("s"), static=True)
    try:
        wanted = eval(source, dict(scope))
    except (ZeroDivisionError, TypeError):
        with pytest.raises(SpecError):
            compiled.value(scope)
    else:
        assert compiled.value(scope) == wanted


@quick
@given(st.recursive(st.sampled_from(ATOMS), combined([*ARITHMETIC, "**", "<<", "/", "in", ",", ""])) | st.text())
def test_any_expression_gives_a_small_value_or_an_error(source):
    with suppress(SpecError):
        assert len(repr(expression(source, Place("s"), static=True).value({**BUILT_IN, "N": 5}))) < 400_000
