"""The manual's examples load, those that are whole run, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import opspec

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("benchmarks/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def keys(block):
    return set(re.findall(r"^(\w+):", block, re.M))


EXAMPLES = {
    f"{page.stem}-{number}": block
    for page in PAGES
    for number, block in enumerate(blocks(page, "yaml"))
    if "jobs" not in keys(block)  # a GitHub workflow
}
# What a fragment leaves out.
CONTEXT = {
    "op": "op: example\n",
    "golden": "golden: x.clone()\n",
    "inputs": "inputs: {x: {}, a: {shape: [M, K]}, b: {shape: [K, N]}, y: {}}\n",
    "shapes": "shapes: [{x: [4, 8], y: [4, 8], M: 4, K: 5, N: 8}]\n",
    "attrs": "attrs: {eps: 1e-5}\n",
    "config": "config: {BLOCK_M: 16, BLOCK_N: 16}\n",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads(project, name):
    block = EXAMPLES[name]
    if not keys(block) & {"op", "extends"}:
        block += "".join(text for key, text in CONTEXT.items() if key not in keys(block))
    for file in re.findall(r"[\w/]+\.(?:py|cpp|cu|so|c|npy)\b", block):
        project.write(file, "")
    listed = project.opspec("list", project.write("example.yaml", block))
    assert listed.code == 0, listed.err
    assert not listed.out.splitlines()[-1].startswith("0 cases")


def test_examples_that_name_no_file_run(project):
    whole = [
        block for block in EXAMPLES.values() if {"op", "golden"} <= keys(block) and not re.search(r"\w\.\w+:", block)
    ]
    specs = [yaml.safe_load(block) for block in whole]
    for number, (block, spec) in enumerate(zip(whole, specs, strict=True)):
        kernel = (
            "" if keys(block) & {"kernel", "kernels"} else yaml.safe_dump({"kernels": {f"k{number}": spec["golden"]}})
        )
        project.write(f"{number}.yaml", block + kernel)
    run = project.run()
    assert run.code == 0, run.out + run.err
    assert {case["op"] for case in run.where(status="pass")} == {spec["op"] for spec in specs} != set()


def test_the_readme_spec_passes_with_the_kernel_of_its_picture(project):
    pytest.importorskip("triton")
    project.write("kernels.py", runpy.run_path(ROOT / "scripts/picture.py")["KERNELS"])
    project.write("add.yaml", blocks("README.md", "yaml")[0])
    assert project.run().statuses() == {"pass"}


def test_the_readme_line_passes_a_right_kernel_and_fails_one_that_assert_close_passes():
    import torch

    (line,) = blocks("README.md", "python")
    scope = {"opspec": opspec, "torch": torch, "x": torch.linspace(-3, 3, 120).view(3, 40)}
    exec(line, {**scope, "my_softmax": lambda x, dim: x.double().softmax(dim).float()})
    with pytest.raises(AssertionError, match="offset"):
        exec(line, {**scope, "my_softmax": lambda x, dim: x.exp() / x.exp().sum(dim, keepdim=True)})


@pytest.mark.parametrize("line", blocks("README.md", "sh")[0].splitlines())
def test_the_readme_commands_run(project, line):
    project.write("my.py", "def softmax(x, dim): return x.double().softmax(dim).to(x.dtype)")
    _, command, *words = shlex.split(line)
    run = project.run(*words, "--variant", "base", "--dtype", "float32", "-j", "1", command=command)
    assert (run.code, run.statuses(op="softmax")) == (0, {"pass"})


def test_the_example_of_assert_matches_runs():
    scope = {}
    exec(blocks("docs/adopt.md", "python")[0], scope)
    scope["test_rms_norm"]()


def test_the_pytest_test_and_its_spec_have_the_same_cases(project):
    kernel, test = blocks("docs/pytest.md", "python")
    project.write("kernels.py", kernel)
    project.write("test_leaky.py", test)
    project.write("leaky.yaml", blocks("docs/pytest.md", "yaml")[0])
    assert "8 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=project.path, text=True)
    run = project.run()
    assert (run.code, len(run.where(variant="base", status="pass"))) == (0, 8)


def test_the_api_example_runs():
    (example,) = blocks("docs/api.md", "python")
    assert "base pass" in subprocess.check_output([sys.executable, "-c", example], text=True)


def test_the_audit_example_prints_what_the_page_shows(project):
    project.write("clamp.yaml", blocks("docs/audit.md", "yaml")[0])
    shown = re.findall(r"^  -> .*", (ROOT / "docs/audit.md").read_text(encoding="utf-8"), re.M)
    assert re.findall(r"^  -> .*", project.opspec("audit", "clamp.yaml").out, re.M) == shown != []


def test_the_readme_or_the_architecture_leads_to_every_page():
    indexes = ROOT / "README.md", ROOT / "docs/architecture.md"
    linked = {
        page.parent / file for page in indexes for file in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert set(ROOT.glob("docs/**/*.md")) <= linked


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
