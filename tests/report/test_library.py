"""A library of 42 ops: forty refuse empty tensors, one loses NaN, and one has a wrong tail."""

import json
import re
import subprocess
import sys

import pytest

import opspec

KERNELS = """
import os, torch

def refusing(name):
    def kernel(x):
        if not x.numel():
            raise ValueError(f"{name} needs a tensor with elements")
        return -x
    return kernel

globals().update({f"op{n}": refusing(f"op{n}") for n in range(40)})

def loses_nan(x):
    return x.where(x > 0, 0)

def wrong_tail(x):
    out = -x
    out[len(x) // 8 * 8 :] += float(os.environ.get("TAIL", 1))
    return out

def overflows(x):
    return x.exp().log1p()

def whole_blocks(x, BLOCK):
    assert len(x) % BLOCK == 0, "whole blocks only"
    return -x
"""


def spec(op, golden="-x", shapes="[[16]]", variants="[empty]", more=""):
    return f"op: {op}\ngolden: {golden}\nkernel: k.py:{op}\nshapes: {shapes}\nvariants: {variants}\n{more}\n"


@pytest.fixture(scope="module")
def user(shared_project):
    shared_project.write("k.py", KERNELS)
    specs = [spec(f"op{n}") for n in range(40)]
    specs += [spec("loses_nan", "torch.relu", variants="[nan]"), spec("wrong_tail", shapes="[[16], [37]]")]
    shared_project.write("all.opspec.yaml", "---\n".join(specs))
    shared_project.write("few.opspec.yaml", "---\n".join(specs[6:8] + specs[40:]))
    return shared_project


@pytest.fixture(scope="module")
def first(user):
    run = user.run("all.opspec.yaml", "-q", "-j", "1", "--fail-on=high", "--markdown=all.md", env={"COLUMNS": "80"})
    user.write("known.json", json.dumps(run.report))
    return run


def test_three_causes_in_under_100_lines_with_the_tail_first(first, user):
    assert first.code == 1
    assert len(first.out.splitlines()) < 100
    titles = ["wrong_tail/python", "loses_nan/python", "40 kernels"]
    assert re.findall(r"^FAIL (.*) \[(\w+)\]", first.out, re.MULTILINE) == [
        *zip(titles, ["high", "medium", "low"], strict=True)
    ]
    assert (
        re.findall(r"^### FAIL (.*) \(", (user.path / "all.md").read_text().replace("\\", ""), re.MULTILINE) == titles
    )
    assert all(f"op{n}/python" in first.out for n in range(40))
    assert "    where: x.numel() > 0\n" in first.out
    assert "3 causes: 1 high, 1 medium, 1 low. To fix first:\n  high    wrong_tail/python: out[32:37]" in first.out
    assert "--fail-on high lets 41 less severe failures pass" in first.out
    severities = {(case["op"].rstrip("0123456789"), case["severity"]) for case in first.where(status="fail")}
    assert severities == {("wrong_tail", "high"), ("loses_nan", "medium"), ("op", "low")}


def test_fail_on_lets_lesser_failures_pass_and_stop_nothing(user):
    run = user.run("few.opspec.yaml", "-q", "-j", "1", "-x", "--fail-on", "high", env={"TAIL": "0"})
    assert (run.code, run.report["summary"]["fail"], run.report["summary"]["skip"]) == (0, 3, 0)
    assert "FAIL op6/python and op7/python [low]" in run.out
    assert user.opspec("report", "_report.json", "--fail-on", "medium").code == 1


def test_known_new_and_fixed_over_shards(first, user, monkeypatch):
    """The baseline lacks one refusal, and the tail has been mended since. One shard is run through the API."""
    cases = [case for case in first.cases if case["op"] != "op7"]
    user.write("older.json", json.dumps({**first.report, "cases": cases}))
    monkeypatch.setenv("TAIL", "0")
    monkeypatch.chdir(user.path)
    one = user.run("few.opspec.yaml", "-j", "1", "--shard", "1/2", "--known", "older.json", env={"TAIL": "0"})
    user.write("shard1.json", json.dumps(one.report))
    specs = opspec.load_specs("few.opspec.yaml")
    other = opspec.run_specs(specs, device="cpu", jobs=1, shard=(2, 2), known="older.json")
    opspec.write_report(other, "json", "shard2.json")
    codes = [(one.code, one.report["baseline"]["new"]), (other.exit_code, other.against_baseline["new"])]
    assert sorted(codes) == [(0, 0), (1, 1)]
    merged = user.opspec("report", "shard1.json", "shard2.json", "-q")
    assert merged.code == 1
    assert merged.out.startswith("FAIL op7/python [low, new]")
    assert "Against the baseline: 1 new, 2 known, 1 fixed" in merged.out
    assert user.opspec("report", "shard1.json", "shard2.json", "--known", "known.json").code == 0
    with pytest.raises(ValueError, match="fail_on must be one of high, medium, low"):
        opspec.run_specs(specs, fail_on="severe")


def test_under_pytest_known_failures_are_xfails_and_a_worse_one_fails(first, user, monkeypatch):
    monkeypatch.setenv("TAIL", "1000")
    words = ["-q", "--opspec-device=cpu", "--opspec-known=known.json", "few.opspec.yaml"]
    done = subprocess.run([sys.executable, "-m", "pytest", *words], cwd=user.path, capture_output=True, text=True)
    assert re.search(r"1 failed, 5 passed, 3 xfailed", done.stdout), done.stdout
    assert "high severity, and worse than in the baseline" in done.stdout
    assert "Against the baseline: 0 new, 1 worse, 3 known, 0 fixed" in done.stdout


@pytest.mark.parametrize("name", ["gone.json", "k.py"])
def test_a_baseline_that_is_none_is_refused(user, name):
    run = user.opspec("run", "all.opspec.yaml", "--known", name)
    assert (run.code, run.out) == (2, "")
    assert run.err.startswith(f"Error: --known: {name}: ")


def test_the_line_that_states_a_limit_makes_the_run_pass(user):
    specs = {
        "overflows": ("F.softplus", "[[500]]", "[wide]"),
        "loses_nan": ("torch.relu", "[[16]]", "[nan]"),
        "whole_blocks": ("-x", "[[32], [64]]", "[tail]", "config: {BLOCK: [8, 16]}"),
    }
    user.write("limits.yaml", "---\n".join(spec(op, *rest) for op, rest in specs.items()))
    shown = user.run("limits.yaml", "-q", "-j", "1").out
    lines = dict(re.findall(r"^FAIL (\w+)/.*?^    ((?:where|domain): [^\n]*)", shown, re.MULTILINE | re.DOTALL))
    assert lines["whole_blocks"] == "where: x.numel() % BLOCK == 0"
    assert lines["loses_nan"] == "domain: [-inf, inf]"
    assert re.fullmatch(r"domain: \[-inf, [78]\d\]", lines["overflows"])
    stated = {op: line if line.startswith("where") else f"inputs: {{x: {{{line}}}}}" for op, line in lines.items()}
    user.write("limits.yaml", "---\n".join(spec(op, *rest) + stated[op] + "\n" for op, rest in specs.items()))
    assert user.run("limits.yaml", "-j", "1").statuses() == {"pass"}
