"""The `c` form, through the command line and a real compiler."""

import os
import signal
import subprocess
import sys
import time

import pytest
import yaml

C = r"""
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include "scale.h"

typedef float real;
typedef real *buffer;
enum sign { PLUS, MINUS };

#define EACH for (int64_t i = 0; i < n; i++)
#define DOUBLING(NAME, T) void twice_##NAME(const T *x, T *out, int64_t n) { EACH out[i] = x[i] * SCALE; }
DOUBLING(float32, float)
DOUBLING(float64, double)

void wrong(const float *x, float *out, int n) { EACH out[i] = x[i] * 3; }

/* The C library has a `step` too. */
void step(uint16_t n, const real x[restrict n], buffer out, real half, double eight, enum sign sign, bool yes,
          int8_t minus_one, const char *word, const float *absent) {
  bool intact = sign == MINUS && yes && minus_one == -1 && !strcmp(word, "a b") && !absent;
  EACH out[i] = x[i] * (half * half * eight) * intact;
}
void unlisted(const float *x, float *out, int n) { EACH out[i] = x[i] * 2; }
void passed(const float *x, float *out, int n, int factor) { EACH out[i] = x[i] * factor; }
void talks(const float *x, float *out, int n) { printf("last words"); wrong(x, out, n); }
#ifdef FACTOR
void configured(const T *x, T *out, int n) { EACH out[i] = x[i] * FACTOR; }
#endif
float from_elsewhere(float);
void linked(const float *x, float *out, int n) { EACH out[i] = from_elsewhere(x[i]); }
__attribute__((weak)) float from_elsewhere(float x) { return x * 0; }
"""
CPP = r"""
#include <cstdint>
#include <stdexcept>

enum class Mode : uint8_t { off, on };
namespace ops {
template <class T> void twice(const T *x, T *out, const int64_t &n, float factor, Mode mode) noexcept {
  for (int64_t i = 0; i < n; i++) out[i] = x[i] * factor * (mode == Mode::on);
}
}
extern "C" void plain(const float *x, float *out, unsigned n) { ops::twice(x, out, n, 2, Mode::on); }
void mangled(const float *x, float *out, short n) { ops::twice(x, out, n, 2, Mode::on); }
void throws(const float *, float *, int) { throw std::invalid_argument("no such tiling"); }
struct Tiling { int n; };
void by_value(const float *, float *, Tiling) {}
"""
BUILT = r"""
#include <stdint.h>
void wide(const float *x, float *out, int64_t n, double f) { while (n--) out[n] = x[n] * f; }
void narrow(const float *x, float *out, int32_t n, float f) { while (n--) out[n] = x[n] * f; }
"""
USUAL = "x, out, x.numel()"
RIGHT = {
    "macro": {"c": "k.c:twice_{dtype}", "dtypes": ["float32", "float64"], "variants": ["empty"]},
    "types": {"c": "k.c:step", "args": "x.numel(), x, out, 0.5, 8, 1, True, -1, 'a b', None"},
    "strict": {"c": "k.c:twice_float32", "flags": "-std=c99 -Wall -Wextra -pedantic -Werror"},
    "configured": {"c": "k.c:configured", "config": [{"FACTOR": 2, "T": "float"}]},
    "passed": {"c": "k.c:passed", "args": f"{USUAL}, factor", "config": {"factor": [2]}},
    "linked": {"c": "k.c:linked", "flags": ["other.c"]},
    "template": {"c": "k.cpp:ops::twice<{dtype}>", "args": f"{USUAL}, 2, 1", "dtypes": ["float32", "float64"]},
    "extern_c": {"c": "k.cpp:plain"},
    "mangled": {"c": "k.cpp:mangled"},
    "built": {"c": "k.so:wide", "args": f"{USUAL}, 2.0"},
    "cast": {"c": "k.so:narrow", "args": "x, out, int32(x.numel()), float32(2)"},
}
# The kernel, the kind of its failure, and part of the message.
WRONG = {
    "wrong": ({"c": "k.c:wrong"}, "mismatch", ""),
    "talks": ({"c": "k.c:talks"}, "mismatch", ""),
    "misconfigured": ({"c": "k.c:configured", "config": [{"FACTOR": 3, "T": "float"}]}, "mismatch", ""),
    "uncast": ({"c": "k.so:narrow", "args": f"{USUAL}, 2.0"}, "mismatch", ""),
    "throws": ({"c": "k.cpp:throws"}, "exception", "no such tiling"),
    "too_few": ({"c": "k.c:wrong", "args": "x, out"}, "load", "takes 3 arguments (pointer, pointer, int32)"),
    "too_large": ({"c": "k.c:wrong", "args": "x, out, 2**31"}, "load", "2147483648 does not fit int32"),
    "fraction": ({"c": "k.c:wrong", "args": "x, out, 2.5"}, "load", "2.5 does not fit int32"),
    "negative": ({"c": "k.cpp:plain", "args": "x, out, -1"}, "load", "-1 does not fit uint32"),
    "swapped": ({"c": "k.c:wrong", "args": "x, x.numel(), out"}, "load", "declared int32, but is given a tensor"),
    "by_value": ({"c": "k.cpp:by_value"}, "load", "argument 3 of by_value: only pointers"),
    "no_function": ({"c": "k.c:absent_one"}, "load", "absent_one"),
    "no_export": ({"c": "k.so:absent_one"}, "load", "exports no absent_one"),
    "no_library": ({"c": "text.so:f"}, "load", "cannot load text.so"),
    "lost_config": ({"c": "k.so:wide", "config": {"TILE": [4]}}, "load", "config TILE must be passed"),
    "broken": ({"c": "broken.c:f"}, "load", "broken.c:2:"),
}


def spec(kernels, **keys):
    kernels = {name: {"args": USUAL, **kernel} for name, kernel in kernels.items()}
    plain = {"op": "twice", "golden": "x * 2", "shapes": [[37]], "variants": [], "kernels": kernels}
    return yaml.safe_dump({**plain, **keys})


def write_sources(project):
    project.write("k.c", C)
    project.write("scale.h", "#define SCALE 2\n")
    project.write("broken.c", "void f(float *x, float *out, int n) {\n  out[0] = undeclared_name;\n}\n")


def compiler_behind(project, line):
    """An environment whose compiler first runs a line of shell whenever it builds a library."""
    script = project.write("wrapper", f'#!/bin/sh\ncase "$*" in *-shared*) {line};; esac\nexec cc "$@"\n')
    script.chmod(0o755)
    return {"CC": str(script), "OPSPEC_CACHE_DIR": str(project.path / ".cache")}


@pytest.fixture(scope="module")
def run(shared_project):
    project = type(shared_project)(shared_project.path / "my kernels é")
    write_sources(project)
    project.write("k.cpp", CPP)
    project.write("text.so", "not a library")
    project.write("other.c", "float from_elsewhere(float x) { return x * 2; }\n")
    subprocess.run(["cc", "-shared", "-fPIC", project.write("built.c", BUILT), "-o", project.path / "k.so"], check=True)
    project.write("twice.yaml", spec(RIGHT | {name: row[0] for name, row in WRONG.items()}))
    project.write(
        "unlisted.yaml", "{op: unlisted, golden: x * 2, shapes: [[5]], attrs: {n: [5]}, kernel: {c: 'k.c:unlisted'}}"
    )
    golden = {"c": "k.c:twice_float32", "args": USUAL}
    project.write(
        "golden.yaml",
        spec(
            {"sum": {"python": "torch.add", "args": "x, x"}, "square": {"python": "torch.mul", "args": "x, x"}},
            op="golden",
            golden=golden,
            variants=["layouts"],
        ),
    )
    return shared_project.run(env={"OPSPEC_CACHE_DIR": str(shared_project.path / ".cache")})


@pytest.mark.parametrize("name", RIGHT)
def test_right_kernels_pass(run, name):
    assert run.statuses(op="twice", kernel=name) == {"pass"}, run.where(kernel=name)


@pytest.mark.parametrize("name", WRONG)
def test_wrong_kernels_and_calls_say_why(run, name):
    _, kind, text = WRONG[name]
    (case,) = run.where(kernel=name)
    assert case["kind"] == kind
    assert text in case["message"]


def test_without_args_it_gets_inputs_outputs_and_attrs(run):
    assert run.statuses(op="unlisted") == {"pass"}


def test_it_may_be_the_golden(run):
    assert run.statuses(op="golden", kernel="sum") == {"pass"}
    assert run.statuses(op="golden", kernel="square") == {"fail"}


def test_the_compilers_own_words_are_shown(run):
    assert "out[0] = undeclared_name;" in run.where(kernel="broken")[0]["message"]


def test_what_printf_left_in_its_buffer_is_shown(run):
    assert "last words" in run.where(kernel="talks")[0]["printed"]


def test_fast_math_does_not_reach_other_kernels(project):
    write_sources(project)
    project.write(
        "modes.py", "def twice(x):\n    assert float('1e-310') * 2 > 0, 'subnormals are flushed'\n    return x * 2\n"
    )
    kernels = {
        "a_fast": {"c": "k.c:twice_float32", "flags": ["-ffast-math"]},
        "b_later": {"python": "modes.py:twice", "args": "x"},
    }
    project.write("twice.yaml", spec(kernels, shapes=[[3], [4]]))
    run = project.run(".", "-j", "1", env={"OPSPEC_CACHE_DIR": str(project.path / ".cache")})
    assert [case["status"] for case in run.cases] == ["pass"] * 4


def test_a_build_is_repeated_only_when_something_changed(project):
    write_sources(project)
    kernels = {"good": {"c": "k.c:twice_float32"}, "broken": {"c": "broken.c:f"}}
    project.write("twice.yaml", spec(kernels, shapes=[[3], [4], [5]]))
    env = compiler_behind(project, "echo >> builds")

    def outcome():
        run = project.run(".", "-j", "1", env=env)
        assert run.kinds(kernel="broken") == {"load"}
        return run.statuses(kernel="good"), (project.path / "builds").read_text().count("\n")

    assert outcome() == ({"pass"}, 2)
    assert outcome() == ({"pass"}, 3)  # a failure is tried once in each run
    project.write("scale.h", "#define SCALE 3\n")
    assert outcome() == ({"fail"}, 5)


def test_runs_that_share_a_cache_build_once_even_after_a_killed_build(project):
    write_sources(project)
    project.write("twice.yaml", spec({"good": {"c": "k.c:twice_float32"}}))
    env = os.environ | compiler_behind(project, "echo >> builds; if mkdir first; then sleep 600; fi; sleep 1")
    command = [sys.executable, "-m", "opspec", "run", ".", "--device", "cpu", "-q"]

    killed = subprocess.Popen(command, cwd=project.path, env=env)
    while not (project.path / "first").exists():
        assert killed.poll() is None
        time.sleep(0.05)
    killed.send_signal(signal.SIGKILL)
    killed.wait()

    runs = [subprocess.Popen(command, cwd=project.path, env=env) for _ in range(2)]
    assert [run.wait(timeout=120) for run in runs] == [0, 0]
    assert (project.path / "builds").read_text().count("\n") == 2
    assert not list(project.path.glob(".cache/c/*draft*"))


@pytest.mark.parametrize(
    ("kernel", "text"),
    [
        ("{c: k.c}", "file:function"),
        ("{c: 'k.c:f', args: 'x, n=3'}", "by position"),
        ("{c: 'k.so:f', flags: [-O3]}", "takes no flags"),
        ("{cuda: 'k.cu:f', grid: 1}", "needs `block`"),
        ("{command: [./run, {x}]}", "quote"),
        ("{command: [./run, '{x +}']}", "{x +} is not an expression"),
        ("{command: './run {N + 1}'}", "lone brace"),
    ],
)
def test_mistakes_in_a_native_form_are_spec_errors(project, kernel, text):
    project.write("a.yaml", f"op: a\ngolden: x\nkernel: {kernel}\n")
    done = project.opspec("list", "a.yaml")
    assert done.code == 2
    assert "a.yaml:3:" in done.err
    assert text in done.err
