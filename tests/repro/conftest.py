import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Failures:
    """One run with `--dump`, in a copy of project/, and the case that stands for each kernel's failures."""

    def __init__(self, project, *words, **options):
        self.folder = shutil.copytree(HERE / "project", project.path, dirs_exist_ok=True)
        self.run = project.run(*words, "-j", "1", "--dump", "dumps", **options)
        told = [case for case in self.run.cases if case["extra"]]
        self.cases = {f"{case['op']}/{case['kernel']}": case for case in told}
        assert len(self.cases) == len(told), self.run.out

    def scripts(self, dumps):
        """By name: the script's (status, output) as the kernel is, and once it is mended."""
        words = [sys.executable, "-u", HERE / "scripts.py", *dumps.values()]
        env = {**os.environ, "OMP_NUM_THREADS": "1"}
        ended = json.loads(subprocess.check_output(words, cwd=self.folder, env=env, timeout=600))
        return {name: ended[dump] for name, dump in dumps.items()}

    @property
    def dumps(self):
        return {name: case["extra"]["dump"] for name, case in self.cases.items()}


@pytest.fixture(scope="session")
def failures():
    return Failures
