"""One run with `--shrink` and `--dump`, over a kernel for each kind of fault."""

import math
import re
import shutil
import subprocess
import sys

import pytest
import torch

import opspec

ODD = "../a b\nimport os/command"
# What each script says while its kernel is wrong.
SAYS = {
    "tail/python": "out: 5 of 37 values are wrong; out[32] is nan",
    "relu/loses_nan": "is 0.0, and should be nan",
    "relu/raises": "ValueError('2000 is too many')",
    "relu/mutates": "changed its input x",
    "relu/narrows": "out is torch.float16",
    "relu/overruns": "wrote outside",
    "relu/ignores_strides": "values are wrong",
    "relu/caches": "values are wrong",
    "relu/shares_a_buffer": "overwrote what the first had returned",
    "relu/expression": "values are wrong",
    "relu/numpy": "values are wrong",
    "relu/jit": "values are wrong",
    "relu/triton": "208 of 2000 values are wrong",
    "relu/c": "wrote outside",
    "relu/cpp": "values are wrong",
    "relu/crashes": "",
    "hangs/python": "Timeout",
    ODD: "left 37 bytes in a file that should have 148",
    "gelu/python": "values are wrong",
    "scale/python": "37 of 37 values are wrong",
    "accepts/python": "must reject with ValueError",
    "add_/python": "x: 37 of 37",
    "gather/python": "48 of 48",
    "mixed/python": "12 of 12",
    "linear/python": "weight.grad: 48 of 48",
    "max/python": "this is false: close(",
}


@pytest.fixture(scope="module")
def found(failures, shared_project):
    return failures(shared_project, "faults.yaml", "--shrink", env={"COLUMNS": "80"})


@pytest.fixture(scope="module")
def shrunk(found):
    return {name: case["extra"].get("shrunk") for name, case in found.cases.items()}


@pytest.fixture(scope="module")
def ended(found, shrunk):
    small = {f"small {name}": shrunk[name]["dump"] for name in ("tail/python", "relu/crashes", "gather/python")}
    return found.scripts(found.dumps | small)


def read(found, name):
    return opspec.read_dump(found.folder / found.dumps[name])


def test_a_hundred_unwritten_tails_are_one_screen_and_one_element(found, shrunk):
    assert len(found.run.where(op="tail", status="fail")) == 105
    (told,) = re.findall(r"^FAIL tail/.*?\n\n", found.run.out, re.DOTALL | re.MULTILINE)
    assert len(told.splitlines()) <= 20
    assert "every size that is no multiple of BLOCK" in " ".join(told.split())
    assert "shrunk to x [1]:\n      x = [0]\n" in told
    assert f"saved in {shrunk['tail/python']['dump']}\n" in told


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("relu/loses_nan", r"\[\[nan]]"),
        ("rare/python", r"\[\[4]]"),  # 7 of 60,000 values show it, so no new small input would
        ("relu/mutates", r"\[\[-1]]"),
        ("gelu/python", r"\[1]"),
        ("hangs/python", r"\[0, 0]"),
        ("relu/raises", r"[][0, ]{9,16}"),
        ("relu/crashes", r"[][0, ]*-[\d.]{1,4}[][0, ]*"),
        ("relu/ignores_strides", r".{,40} \(strides \[1, \d]\)"),
    ],
)
def test_what_is_left_is_what_matters(shrunk, name, x):
    assert re.fullmatch(x, shrunk[name]["inputs"]["x"])
    assert math.prod(shrunk[name]["shapes"]["x"]) <= 9


def test_shrinking_keeps_to_the_spec(found, shrunk):
    dump = opspec.read_dump(found.folder / shrunk["gather/python"]["dump"])
    assert dump["symbols"]["M"] == 3
    assert dump["symbols"]["K"] in (4, 8)
    table, index, scale, fixed, twice = (t.tolist() for t in dump["inputs"].values())
    assert (table, twice) == ([5] * 3, [10] * 3)
    assert (set(index), set(fixed)) == ({1}, {2.5})
    assert 0 not in scale


def test_an_input_that_cannot_be_cut_keeps_the_values_that_it_needs(found, shrunk):
    x = opspec.read_dump(found.folder / shrunk["distinct/python"]["dump"])["inputs"]["x"]
    assert x.unique().numel() == 100


def test_only_failures_are_saved_and_twice_at_most(found, shrunk):
    assert found.cases.keys() == {*SAYS, "relu/peeks", "rare/python", "distinct/python"}
    assert found.run.statuses(kernel="right") == {"pass"}
    named = {*found.dumps.values(), *(small["dump"] for small in shrunk.values())}
    assert named == {f"dumps/{path.name}" for path in (found.folder / "dumps").iterdir()}
    assert all(re.fullmatch(r"dumps/\w[\w-]+", name) for name in named)


@pytest.mark.parametrize("name", [*SAYS, "small tail/python", "small relu/crashes", "small gather/python"])
def test_a_script_fails_without_opspec_until_the_kernel_is_mended(ended, name):
    (status, said), mended = ended[name]
    assert status == (-11 if "crashes" in name else 1), said
    assert SAYS.get(name, "") in said
    assert mended[0] == 0, mended[1]
    assert "Note:" not in said


def test_a_script_that_cannot_show_the_fault_says_so_and_never_passes(found, ended):
    caveat = found.cases["relu/peeks"]["extra"]["caveat"]
    assert caveat.startswith("this script cannot show the fault: opspec saw a read outside a tensor")
    assert caveat in found.run.out
    assert read(found, "relu/peeks")["caveat"] == caveat
    assert [(status, caveat in said) for status, said in ended["relu/peeks"]] == [(2, True)] * 2


def test_a_script_runs_elsewhere_on_the_folder_that_it_is_given(found, tmp_path):
    shutil.copytree(found.folder / found.dumps["tail/python"], tmp_path / "dump")
    (tmp_path / "kernels.py").write_text("def tail(x, BLOCK):\n    return x.relu()\n")
    (tmp_path / "opspec.py").write_text("raise ImportError\n")
    done = subprocess.run([sys.executable, "dump/repro.py", "."], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "The kernel is right on this input.\n"), done.stderr


def test_values_come_back_as_the_kernel_got_them(found):
    dump = read(found, "mixed/python")
    a, b, c, parts, number, nothing, views = dump["inputs"].values()
    assert (a.dtype, b.dtype, c.dtype) == (torch.bfloat16, torch.float8_e4m3fn, torch.complex64)
    assert (c.stride(), c.storage_offset(), number, nothing) == ((8, 2), 1, 2.5, None)
    assert (type(parts), type(views)) == (list, tuple)
    assert views[1].data_ptr() == views[0].data_ptr() + 48
    wanted = c * (a.float() + b.float() + sum(parts) + views[0] - views[1]) * number
    torch.testing.assert_close(dump["output"]["out"], 2 * wanted)
    torch.testing.assert_close(dump["golden"]["out"].cfloat(), wanted)


def test_weights_and_upstream_gradients_are_saved(found):
    dump = read(found, "linear/python")
    assert [*dump["inputs"]] == ["x", "weight:weight", "weight:bias", "upstream gradient:out"]
    x, _, _, upstream = dump["inputs"].values()
    torch.testing.assert_close(dump["golden"]["weight.grad"].float(), upstream.T @ x)


def test_a_crash_leaves_inputs_and_golden(found):
    dump = read(found, "relu/crashes")
    assert (dump["kind"], dump["output"]) == ("crash", {})
    assert torch.equal(dump["golden"]["out"].float(), dump["inputs"]["x"].relu())
