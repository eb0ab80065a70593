"""The tutorial, step by step."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parent.parent / "docs/tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_tutorial(project, own_cache):
    pytest.importorskip("triton")
    (kernel,), (spec,), (diff,) = blocks("python"), blocks("yaml"), blocks("diff")
    _, run, shrink, ci = (shlex.split(command)[2:] for command in blocks("sh"))
    failure, shrunk = blocks("text")
    project.write("row_max.py", kernel)
    project.write("row_max.yaml", spec)

    first = project.run(*run)
    assert first.code == 1
    shown = first.out.replace(" --device cpu", "")
    assert shown.splitlines()[:-1] == failure.splitlines()[:-1]  # the last line names the machine
    assert " ".join(shrunk.split()) in " ".join(project.run(*shrink).out.split())

    before, after = (line[1:] for line in diff.splitlines())
    project.write("row_max.py", kernel.replace(before, after))
    assert project.run(*ci).statuses() == {"pass"}
    assert (project.path / "junit.xml").exists() and (project.path / "report.html").exists()

    project.write("row_max.yaml", spec + "variants: [all]\n")
    assert project.run(*run, "--variant", "transposed", "--dtype", "float32").statuses() == {"fail"}
