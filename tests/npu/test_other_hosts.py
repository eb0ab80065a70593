"""What can be checked here of Arm, macOS and Ascend's toolchains."""

import shutil
import subprocess

import pytest

from opspec import devices
from opspec.backends.c.shim import shim
from opspec.backends.launching import verdict_on

BY_CHAR = "void f(const float *x, float *out, int n, char c) { while (n--) out[n] = x[n] * (c / 100); }\n"
ARM_COMPILER = "aarch64-linux-gnu-g++"


def test_a_char_has_the_compilers_sign(project):
    kernels = {
        f"{language}_{sign}": f"{{c: 'k.{language}:f', args: 'x, out, 4, 200', flags: -f{sign}-char}}"
        for language in ("c", "cpp")
        for sign in ("signed", "unsigned")
    }
    for language in ("c", "cpp"):
        project.write(f"k.{language}", BY_CHAR)
    listed = ", ".join(f"{name}: {kernel}" for name, kernel in kernels.items())
    project.write("s.yaml", f"op: f\ngolden: 2 * x\nshapes: [[4]]\nvariants: []\nkernels: {{{listed}}}")
    run = project.run("s.yaml", "-j", 1)
    for language in ("c", "cpp"):
        assert run.statuses(kernel=f"{language}_unsigned") == {"pass"}
        assert "200 does not fit int8" in run.where(kernel=f"{language}_signed")[0]["message"]


@pytest.mark.skipif(not shutil.which(ARM_COMPILER), reason=f"needs {ARM_COMPILER}")
@pytest.mark.parametrize(
    ("language", "symbol", "source"),
    [
        ("c++", "f", BY_CHAR),
        ("c++", "f<_Float16>", "template <class T> void f(T *x, T by) { *x = by; }\n"),
        ("c", "f", "void f(float *x, __fp16 a, _Float16 b) { *x = a * b; }\n"),
    ],
)
def test_the_shim_compiles_for_arm(language, symbol, source):
    text = source + shim(language, symbol, source)
    done = subprocess.run([ARM_COMPILER, "-fsyntax-only", "-x", language, "-"], input=text.encode())
    assert done.returncode == 0


def test_an_error_of_ascends_compiler_is_no_verdict_on_the_kernel():
    """The class, and the headings in its text, are those of triton-ascend 3.2.0."""
    kind = type("MLIRCompilationError", (Exception,), {"__module__": "triton.compiler.errors"})
    text = "\n///------[ERROR][Triton][BEG]------\n[ConvertLinalgRToBinary] encounters error:\nub overflow\n"
    verdict = verdict_on(kind(text)).verdict
    assert (verdict.status, verdict.kind) == ("error", "load")
    assert verdict.message.startswith("Triton cannot compile it: ub overflow\n")


def test_mps_is_refused_since_workers_fork():
    with pytest.raises(ValueError, match="MPS does not work"):
        devices.describe("mps")
