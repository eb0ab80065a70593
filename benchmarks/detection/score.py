"""Score opspec on this folder's kernels, beside a plain `assert_close` test of the same kernels and shapes.

    python benchmarks/detection/score.py [options of `opspec run`, such as --seed 1]

A kernel named `bug_*` must fail and one named `ok_*` must pass. Unless some are selected, it also measures the
resolution of `auto` and its calls of the golden. Exits 1 unless opspec gets everything right.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cost
import resolution
from plain import plain_failures

HERE = Path(__file__).parent


def opspec_cases(options):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "opspec", "run", HERE, "--device", "cpu", "--json", report, "-q", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if not report.exists():
            sys.exit(f"opspec wrote no report:\n{done.stdout}{done.stderr}")
        return json.loads(report.read_text(encoding="utf-8"))["cases"]


def show(title, kernels, failures):
    """Print one tester's score, and say whether it is perfect. `failures` maps a kernel to one of its failures."""
    faulty = [name for name in kernels if "/bug_" in name]
    missed = [name for name in faulty if name not in failures]
    blamed = [name for name in kernels if name in failures and name not in faulty]
    caught, correct = len(faulty) - len(missed), len(kernels) - len(faulty)
    print(f"{title}: {caught} of {len(faulty)} faults caught, {len(blamed)} of {correct} correct kernels blamed")
    for name in missed:
        print(f"  missed {name}")
    for name in blamed:
        print(f"  blamed {name}: {failures[name]}")
    return not missed and not blamed


def main(options):
    cases = opspec_cases(options)
    statuses, failures = defaultdict(set), {}
    for case in cases:
        name = f"{case['op']}/{case['kernel']}"
        statuses[name].add(case["status"])
        if case["status"] == "fail":
            failures.setdefault(name, f"{case['id']}: {case['message'].splitlines()[0]}")
    kernels = sorted(statuses)
    perfect = show("opspec", kernels, failures)
    undecided = [name for name in kernels if "error" in statuses[name] or statuses[name] == {"skip"}]
    for name in undecided:
        print(f"  no verdict on {name}: it has errors, or only skips")
    judged, unjudged = (sum(case.get(field, 0) for case in cases) for field in ("judged", "unjudged"))
    print(f"  {len(cases)} cases, {unjudged / max(judged + unjudged, 1):.2%} of elements not judged")
    show("assert_close", kernels, plain_failures(kernels))
    if set(options[::2]) <= {"--seed"}:
        seed = int(options[-1]) if options else 0
        perfect &= resolution.main(seed) & cost.main(seed)
    return 0 if perfect and not undecided else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
