"""The `command` form, with real programs."""

import psutil
import pytest
import yaml

PROGRAM = """
#!/bin/sh
# A copy, or one way to get it wrong.
mode=$1 x=$2 out=${3#--out=}
case $mode in
  words) [ "$4|$5|$6|$7|$8" = '$HOME; *|float32|3,5|{15}|1' ] && cp "$x" "$out" ;;
  wrong) head -c 60 /dev/zero > "$out" ;;
  status) cp "$x" "$out"; echo "board not found" >&2; exit 3 ;;
  signal) kill -SEGV $$ ;;
  missing) ;;
  short) head -c 56 "$x" > "$out" ;;
  long) cat "$x" "$x" > "$out" ;;
  changes) cp "$x" "$out"; head -c 60 /dev/zero > "$x" ;;
  removes) mv "$x" "$out" ;;
  hangs) echo $$ > hung.pid; exec sleep 600 ;;
esac
"""
WRONG = {
    "wrong": ("mismatch", ""),
    "status": ("exception", "exit status 3"),
    "signal": ("crash", "signal 11"),
    "missing": ("unwritten", "never wrote out.bin"),
    "short": ("unwritten", "it has 56 bytes, and [3, 5] of float32 takes 60"),
    "long": ("overrun", "it has 120 bytes"),
    "changes": ("mutated", "x"),
    "removes": ("mutated", "removed x.bin"),
    "hangs": ("timeout", ""),
}


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("specs/program", PROGRAM).chmod(0o755)
    kernels = {mode: {"command": ["./program", mode, "{x}", "--out={out}"]} for mode in WRONG}
    words = ["$HOME; *", "{dtype}", "{x.shape}", "{{{x.numel()}}}", "{fast}"]
    kernels |= {
        "words": {"command": ["./program", "words", "{x}", "{out}", *words], "config": {"fast": [True]}},
        "cp": {"command": "cp {x} {out}", "dtypes": ["bfloat16", "bool", "complex64"], "variants": ["edges", "nan"]},
        "not_on_path": {"command": ["program", "{x}", "{out}"]},
        "lost_config": {"command": "cp {x} {out}", "config": {"TILE": [8]}},
    }
    copy = {"op": "copy", "golden": "x.clone()", "shapes": [[3, 5]], "variants": [], "timeout": 3}
    in_place = {
        **copy,
        "op": "assign",
        "golden": "x.copy_(y)",
        "inputs": ["x", "y"],
        "outputs": ["x"],
        "kernel": {"command": "cp {y} {x}"},
    }
    shared_project.write("specs/copy.yaml", yaml.safe_dump_all([{**copy, "kernels": kernels}, in_place]))
    (shared_project.path / "tmp").mkdir()
    return shared_project.run("specs", env={"TMPDIR": str(shared_project.path / "tmp")})


def test_tensors_travel_as_raw_files(run):
    assert run.statuses(kernel="cp") == {"pass"}


def test_words_arrive_without_a_shell(run):
    assert run.statuses(kernel="words") == {"pass"}


def test_an_op_may_work_in_place(run):
    assert run.statuses(op="assign") == {"pass"}


@pytest.mark.parametrize("mode", WRONG)
def test_each_fault_has_its_kind(run, mode):
    kind, text = WRONG[mode]
    (case,) = run.where(kernel=mode)
    assert (case["status"], case["kind"]) == ("fail", kind)
    assert text in case["message"]


def test_what_it_printed_is_shown(run):
    assert "board not found" in run.where(kernel="status")[0]["printed"]


@pytest.mark.parametrize(("name", "text"), [("not_on_path", "write ./program"), ("lost_config", "config TILE")])
def test_a_command_that_cannot_be_run_as_meant_is_an_error(run, name, text):
    (case,) = run.where(kernel=name)
    assert case["kind"] == "load"
    assert text in case["message"]


def test_a_hang_leaves_no_process_and_no_file(run, shared_project):
    pid = int((shared_project.path / "specs/hung.pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert not list((shared_project.path / "tmp").rglob("*.bin"))
