"""A Triton kernel that was never launched, or never on data, does not pass."""

import subprocess
import sys

import pytest

pytest.importorskip("triton")

CODE = """
    import torch, triton, triton.language as tl

    @triton.jit
    def neg(x, out, n):
        i = tl.arange(0, 64)
        tl.store(out + i, -tl.load(x + i, mask=i < n), mask=i < n)

    @triton.jit
    def assembly(x, out, n):
        i = tl.arange(0, 64)
        a = tl.load(x + i, mask=i < n)
        tl.store(out + i, tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [a], tl.float32, True, 1), mask=i < n)

    def launches(x, kernel=neg):
        out = torch.empty_like(x)
        if x.numel():
            kernel[(1,)](x, out, x.numel())
        return out

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return launches(x)

    def falls_back(x): return Function.apply(x) if x.is_meta else -x
    def when_small(x): return launches(x) if x.numel() > 5 else -x
    def wrong_fallback(x): return launches(x) if x.is_meta else x.clone()
    def plain(x): return x.neg()
    def in_assembly(x): return launches(x, assembly)
    def imports_late(x):
        if x.is_meta:
            from fast import launches
            return launches(x)
        return -x
"""
HEAD = "golden: -x\nshapes: [[5], [9]]\nvariants: [empty]\nrequires: [triton]\n"
KERNELS = ("launches", "falls_back", "when_small", "wrong_fallback", "plain")


@pytest.fixture(scope="module")
def user(shared_project):
    shared_project.write("k.py", CODE)
    shared_project.write(
        "several.yaml", f"op: several\n{HEAD}kernels:\n" + "".join(f"  {k}: k.py:{k}\n" for k in KERNELS)
    )
    shared_project.write("alone.yaml", f"op: alone\n{HEAD}kernel: k.py:imports_late")
    dotted = HEAD.replace("[triton]", "[triton.language]")
    shared_project.write("dotted.yaml", f"op: dotted\n{dotted}kernels: {{a: k.py:falls_back, b: k.py:plain}}")
    shared_project.write(
        "assembly.opspec.yaml", f"op: assembly\n{HEAD}kernels: {{a: k.py:in_assembly, b: k.py:launches}}"
    )
    return shared_project


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_fallback_is_a_skip(user, device):
    run = user.run("several.yaml", "alone.yaml", "dotted.yaml", "-j", 1, device=device)
    assert run.statuses(kernel="launches") == run.statuses(kernel="plain") == {"pass"}
    assert run.statuses(kernel="falls_back") == run.statuses(op="alone") == {"skip"}
    assert all("launched no Triton kernel" in case["message"] for case in run.where(op="alone", variant="base"))
    assert [case["status"] for case in run.where(kernel="when_small")] == ["pass", "skip", "pass"]
    assert run.statuses(kernel="wrong_fallback", variant="base") == {"fail"}
    assert (run.statuses(op="dotted", kernel="a"), run.statuses(op="dotted", kernel="b")) == ({"skip"}, {"pass"})


def test_empty_tensors_alone_are_no_pass(user):
    run = user.run("assembly.opspec.yaml", "-k", "assembly/a/")
    assert (run.code, run.statuses()) == (5, {"skip"})
    assert "no case with data" in run.where(variant="empty")[0]["message"]


def test_unless_they_alone_are_asked_for(user):
    run = user.run("assembly.opspec.yaml", "-k", "assembly/a/", "--variant", "empty")
    assert (run.code, run.statuses()) == (0, {"pass"})


def test_merged_reports_are_judged_together(user):
    for variant in ("base", "empty"):
        user.opspec("run", "assembly.opspec.yaml", "--device", "cpu", "--variant", variant, "--json", f"{variant}.json")
    assert "3 passed, 3 skipped" in user.opspec("report", "empty.json", "base.json").out


@pytest.mark.parametrize("words", [[], ["-n", "1"]], ids=["plain", "xdist"])
def test_under_pytest(user, words):
    command = [sys.executable, "-m", "pytest", "--opspec-device=cpu", *words]
    assert "3 passed, 3 skipped" in subprocess.run(command, cwd=user.path, capture_output=True, text=True).stdout
