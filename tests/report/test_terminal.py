import contextlib
import os
import pty
import subprocess
import sys

import pytest

from opspec import dtypes
from opspec.report import files
from opspec.report.results import Results


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def on_a_terminal(*words, **env):
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    options = {"stdout": theirs, "stderr": theirs, "env": {**inherited, "TERM": "xterm", **env}}
    with subprocess.Popen([sys.executable, *map(str, words)], **options), os.fdopen(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux reports the other end's close
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_every_status_has_its_own_word_in_the_table(make):
    assert squeezed(make.text(make.mixed()))[2:5] == [
        "abs/k 1 ERROR - -",
        "add/k 1 skip 1 xfail 1 XPASS",
        "relu/k 1 FAIL 1 ok 1 ok - inf",
    ]


def test_a_failure_is_told_in_full(make):
    lines = squeezed(make.text(make.mixed()))
    start = lines.index("unwritten: out[:, 768:781] was never written")
    assert lines[start + 1 : start + 12] == [
        "second line",
        "at x got wanted allowed",
        "out[0, 768] 0.25 nan 0.25 0",
        "out[3, 780] -1.5 7 0 1e-07",
        "the kernel printed:",
        "| launching 3 programs",
        "saved in dumps/relu",
        "shrunk to x [1, 3]:",
        "x = [[1, 1, 1]]",
        "out[0, 2]",
        "opspec run relu.yaml --case relu/k/float32/4x781/base --seed 3",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "1 needs cuda (add/k)",
        "1 a known fault (add/k)",
        "1 subnormals are flushed to zero (relu/k)",
        "Not judged: 10 of 1,000 elements (1.0%), all in relu/k",
        "relu/k 1 FAIL 1 ok 1 ok - inf",
    ],
)
def test_what_quiet_leaves_out(make, line):
    assert line in squeezed(make.text(make.mixed()))
    quiet = squeezed(make.text(make.mixed(), verbosity=-1))
    assert line not in quiet
    assert quiet[-1] == "1 failed, 1 errored, 1 xpassed, 2 passed, 1 xfailed, 1 skipped (cpu, seed 3)"


def test_ten_thousand_cases_fit_a_screen_and_verbose_lists_them(make):
    results = Results(
        make.result("skip" if n % 50 == 0 else "pass", op=f"op{op}", dtype=dtype, shape=(n,), message=f"size {n}")
        for op in range(10)
        for dtype in ("float32", "float16", "int8", "int64")
        for n in range(250)
    )
    lines = make.text(results).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "200 such as: size 0 (op0/k, op1/k and 8 more)" in squeezed("\n".join(lines))
    listed = [line.split() for line in make.text(results, verbosity=1).splitlines()[1:10_001]]
    assert [(words[0].lower(), words[2]) for words in listed] == [(result.status, result.id) for result in results]


@pytest.mark.parametrize("width", [40, 80, 200])
def test_no_count_is_lost_with_many_dtypes(make, width):
    results = Results(
        make.result(status, op="scaled_dot_product_attention", dtype=dtype, shape=(n,))
        for dtype in dtypes.ITEMSIZE
        for status, count in (("pass", 17), ("skip", 3))
        for n in range(count)
    )
    shown = make.text(results, width=width).partition("Skipped")[0]
    assert max(map(len, shown.splitlines())) <= width
    assert shown.count("17") == shown.count("3 skip") == len(dtypes.ITEMSIZE)


def test_a_flood_is_cut_and_a_command_never(make):
    source = ("run", "a folder/" * 30 + "relu.yaml")
    failure = make.result("fail", source=source, printed="".join(f"line {n}\n" for n in range(5000)))
    lines = squeezed(make.text(Results([failure])))
    assert len(lines) <= 24
    assert {"| line 0", "| line 4999", f"opspec run '{source[1]}' --case {failure.id}"} <= set(lines)


def test_nothing_run_and_an_interrupt_are_said(make):
    results = Results([make.result("skip")])
    assert "No case ran" in make.text(results, verbosity=-1)
    results.interrupted = True
    assert "Interrupted" in make.text(results, verbosity=-1)


def test_markup_and_escape_codes_stay_text(make):
    shown = make.text(make.hostile("[red]:smile:[/x]\x1b[2J\r\udc80"), verbosity=1, width=400)
    assert shown.replace("\n", "").isprintable()
    assert r"mismatch: [red]:smile:[/x]\x1b[2J\r\udc80" in shown


def test_colour_only_on_a_terminal_that_wants_it(make, project):
    path = project.path / "run.json"
    files.write(make.mixed(), "json", path)
    assert "\x1b[32m" in on_a_terminal("-m", "opspec", "report", path)
    assert "\x1b[32m" not in on_a_terminal("-m", "opspec", "report", path, NO_COLOR="1")
    piped = project.opspec("report", path, env={"PYTHONIOENCODING": "ascii"}).out
    assert "1 XPASS" in piped
    assert "\x1b" not in piped
    assert "\\u" not in piped


def test_the_bar_shows_only_on_a_terminal():
    script = """if True:
        from types import SimpleNamespace
        from opspec.report.terminal import Progress
        with Progress(3) as progress:
            for status in ("pass", "fail", "skip"):
                progress.advance(SimpleNamespace(status=status))
    """
    shown = on_a_terminal("-c", script)
    assert "3/3" in shown
    assert "1 failed" in shown
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""
