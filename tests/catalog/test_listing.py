"""What holds of every op of the catalog, without running it."""

import re

from opspec.plan.matrix import count
from opspec.plan.selection import Selection
from opspec.spec.load import catalog, load


def test_each_op_is_described_and_small():
    specs = catalog()
    assert len({spec.op.name for spec in specs}) == len(specs) >= 130
    assert [spec.op.name for spec in specs if not spec.description] == []
    sizes = {spec.op.name: count([spec], Selection(), "cpu") for spec in specs}
    assert {name: size for name, size in sizes.items() if not 20 <= size <= 600} == {}


def test_the_manual_names_exactly_the_ops(root):
    page = (root / "docs/catalog.md").read_text(encoding="utf-8")
    table = page.partition("## The ops")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", table)) == {spec.op.name for spec in catalog()}


def test_liger_specs_are_short_and_have_gradients(root):
    files = sorted((root / "specs/liger").glob("*.yaml"))
    assert len(files) == 6
    for file in files:
        assert len(file.read_text(encoding="utf-8").splitlines()) <= 15
        assert count(load([file]), Selection(variants=("grad",)), "cuda") > 0
