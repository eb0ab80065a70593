"""Specs loaded and expanded in this process: none of it imports torch."""

import textwrap

import pytest

from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.spec.errors import SpecError
from opspec.spec.load import load

# Keys that a test's text does not give.
DEFAULTS = {"op": "t", "golden": "torch.relu", "variants": "[]", "shapes": "[[4]]"}


class Lab:
    def __init__(self, project):
        self.write = project.write

    def file(self, text):
        text = textwrap.dedent(text).strip("\n") + "\n"
        given = {line.partition(":")[0] for line in text.splitlines()}
        defaults = {} if "extends" in given else DEFAULTS
        return self.write("s.yaml", text + "".join(f"{k}: {v}\n" for k, v in defaults.items() if k not in given))

    def specs(self, text, /, **options):
        return load([self.file(text).name], **options)

    def op(self, text):
        return self.specs(text)[0].op

    def groups(self, text, /, device="cpu", **selection):
        specs = self.specs(text)
        count = matrix.count(specs, Selection(**selection), device)
        groups = list(matrix.groups(specs, Selection(**selection), device))
        assert count == sum(len(group.cases) for group in groups)
        return groups

    def cases(self, text, /, **options):
        return [case for group in self.groups(text, **options) for case in group.cases]

    def ids(self, text, /, **options):
        return [case.id for case in self.cases(text, **options)]

    def tails(self, text, /, **options):
        """Ids from the shape on, for a spec with one dtype and no suite."""
        return [each.split("/", 3)[3] for each in self.ids(text, **options)]

    def mistakes(self, text, /, **options):
        with pytest.raises(SpecError) as caught:
            self.groups(text, **options)
        return str(caught.value).splitlines()


@pytest.fixture
def lab(project, monkeypatch):
    monkeypatch.chdir(project.path)
    for name in ("k.py", "k.c"):
        project.write(name, "TUNED = 1")
    return Lab(project)
