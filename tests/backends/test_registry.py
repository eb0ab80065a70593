"""A package outside opspec adds a kernel form."""

import subprocess
import sys

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "vendor"
version = "1.0"

[project.entry-points."opspec.backends"]
method = "vendor:METHOD"
broken = "vendor:MISSING"
"""
MODULE = """
from opspec.backends.protocol import Backend

METHOD = Backend("method", "vendor:Method", options={"times": {"type": "integer"}})

class Method:
    def __init__(self, form, device):
        self.name, self.times = form.target, form.options.get("times", 1)

    def bind(self, call):
        return lambda: getattr(call.inputs["x"], self.name)() * self.times
"""
SPEC = """
op: abs
golden: 2 * x.abs()
shapes: [[37]]
variants: []
kernels:
  right: {method: abs, times: 2}
  wrong: {method: neg, times: 2}
"""


def test_a_form_comes_through_an_entry_point(project):
    source, site = project.write("source/pyproject.toml", PYPROJECT).parent, project.path / "site"
    project.write("source/vendor.py", MODULE)
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    project.write("abs.yaml", SPEC)

    run = project.run("abs.yaml", env={"PYTHONPATH": str(site)})
    assert run.statuses(kernel="right") == {"pass"}
    assert run.kinds(kernel="wrong") == {"mismatch"}
    assert "ignores the kernel form vendor:MISSING" in run.err
    assert project.opspec("list", "abs.yaml").code == 2
