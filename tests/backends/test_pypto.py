"""The `pypto` form, on PyPTO's own verifier. The first run on a machine builds its calculator, for about a minute."""

import importlib.util

import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("pypto"), reason="needs pypto")

KERNELS = """
import pypto

def viewed(params, a, b, columns_from_row=False):
    (height, width), tile = params
    rows, columns = a.shape
    for i in pypto.loop(pypto.ceildiv(rows, height)):
        for j in pypto.loop(pypto.ceildiv(columns, width)):
            inside = [(rows - i * height).min(height), (columns - (i if columns_from_row else j) * width).min(width)]
            pypto.set_vec_tile_shapes(*tile)
            view = pypto.view(a, [height, width], [i * height, j * width], valid_shape=inside)
            pypto.assemble(pypto.relu(view), [i * height, j * width], b)

def whole(a, b):
    pypto.set_vec_tile_shapes(8, 8)
    b[:] = pypto.relu(a)

def own_function(a, b):
    with pypto.function("main", a, b):
        for _ in pypto.loop(1):
            whole(a, b)

@pypto.frontend.jit
def jitted(a: pypto.Tensor([], pypto.DT_FP32), b: pypto.Tensor([], pypto.DT_FP32), scale):
    pypto.set_vec_tile_shapes(8, 8)
    b[:] = pypto.relu(a) * scale

def idle(a, b):
    pass

def uncompared(a, b):
    pypto.set_verify_golden_data([a, b], [None, None])
    whole(a, b)

def changes_input(a, b):
    whole(a, b)
    a[:] = a + 1.0

def no_tile(a, b):
    b[:] = pypto.relu(a)
"""
SPEC = """
op: relu
golden: torch.relu
shapes: [[32, 32], [40, 40]]
variants: []
kernels:
  no_tile: {pypto: k.py:no_tile}
  viewed: {pypto: k.py:viewed, args: "(view, tile), x, out", config: [{view: [16, 16], tile: [8, 8]}]}
  columns_from_row: {pypto: k.py:viewed, args: "((16, 16), (8, 8)), x, out, columns_from_row=True"}
  whole: {pypto: k.py:whole}
  own_function: {pypto: k.py:own_function}
  jitted: {pypto: k.py:jitted, config: {scale: [1.0]}}
  jitted_wrong: {pypto: k.py:jitted, config: {scale: [2.0]}}
  uncompared: {pypto: k.py:uncompared}
  idle: {pypto: k.py:idle}
  changes_input: {pypto: k.py:changes_input}
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("k.py", KERNELS)
    shared_project.write("relu.yaml", SPEC)
    return shared_project.run(".", "-j", "1", timeout=900)


@pytest.mark.parametrize("name", ["viewed", "whole", "own_function", "jitted"])
def test_right_kernels_pass(run, name):
    assert run.statuses(kernel=name) == {"pass"}, run.where(kernel=name)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("jitted_wrong", "mismatch"), ("idle", "unwritten"), ("changes_input", "mutated"), ("no_tile", "exception")],
)
def test_wrong_kernels_fail(run, name, kind):
    assert [case["kind"] for case in run.where(kernel=name)] == [kind] * 2


def test_a_verifier_that_gives_nothing_is_no_pass(run):
    assert run.statuses(kernel="uncompared") == {"error"}
    assert "gave no result" in run.where(kernel="uncompared")[0]["message"]


def test_columns_sized_from_the_row_index_show_at_40_by_40(run):
    square, ragged = sorted(run.where(kernel="columns_from_row"), key=lambda case: case["id"])
    assert square["status"] == "pass"
    assert ragged["kind"] == "unwritten"
    assert "128" in ragged["message"]


def test_nothing_is_left_in_the_users_folder(run, shared_project):
    assert {path.name for path in shared_project.path.iterdir()} == {"k.py", "relu.yaml", "_report.json"}
