"""Fixtures that drive the real command line."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@dataclass
class Run:
    code: int
    out: str
    err: str
    report: dict

    @property
    def cases(self):
        assert self.report, f"no report was written (exit {self.code}):\n{self.out}{self.err}"
        return self.report["cases"]

    def where(self, **fields):
        return [case for case in self.cases if all(case.get(key) == value for key, value in fields.items())]

    def statuses(self, **fields):
        return {case["status"] for case in self.where(**fields)}

    def kinds(self, **fields):
        return {case["kind"] for case in self.where(**fields) if case["status"] in ("fail", "error")}


@dataclass
class Project:
    """A user's folder."""

    path: Path

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def opspec(self, *words, env=None, timeout=600):
        done = subprocess.run(
            [sys.executable, "-m", "opspec", *map(str, words)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        return Run(done.returncode, done.stdout, done.stderr, {})

    def run(self, *words, device="cpu", command="run", **options):
        """`opspec run`, with its JSON report read back."""
        report = self.path / "_report.json"
        report.unlink(missing_ok=True)
        run = self.opspec(command, *(words or ["."]), "--device", device, "--json", report, **options)
        if report.exists():
            run.report = json.loads(report.read_text(encoding="utf-8"))
        return run


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For one run that many tests read: each run pays for an import of torch."""
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def root():
    return ROOT


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
