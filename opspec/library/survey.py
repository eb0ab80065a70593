"""Finds out, in workers, which of the catalog's ops a library has, and makes a spec for each."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from opspec.backends import within
from opspec.job import RunError
from opspec.plan import matrix
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.report import text
from opspec.session.session import Session
from opspec.spec import write
from opspec.spec.catalog_calls import catalog_calls
from opspec.spec.load import Spec, Text, catalog, load_catalog_op, load_texts
from opspec.verdict import Result

NOT_TORCH, NOT_REPLACED = "torch has no such op", "the context does not replace it"
NOT_TRIED = "it has no case that could be tried here, at the selected dtypes"


@dataclass
class Survey:
    """`library` is a module or a file, and `context` a call. Paths in them are relative to the working directory."""

    session: Session
    library: str | None
    context: str | None
    op: str | None = None  # the only one to look for
    functions: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # name -> its op and `args`
    replaced: list[str] = field(default_factory=list)  # ops
    unmatched: dict[str, str] = field(default_factory=dict)  # function -> why
    left_out: dict[str, str] = field(default_factory=dict)  # op -> why it is not run in the context

    def run(self) -> None:
        """Raises `RunError` if the library cannot be loaded."""
        self.catalog = load_catalog_op(self.op) if self.op else catalog()
        self.calls = catalog_calls(self.catalog)
        self.device = self.session.executor.environment["device"]
        if self.library:
            self._match_functions()
        if self.context:
            self._try_context()

    def _results(self, groups: list[CaseGroup], job: str, given: str | None) -> list[Result]:
        executor = self.session.executor
        results = list(executor.run(groups, settings=replace(executor.settings, job=job)))
        if results and all(each.kind == "load" for each in results):
            lines = (line for line in text.excerpt(results[0].message, 40) if "<frozen importlib" not in line)
            raise RunError(f"{text.inline(str(given))}: " + "\n".join(lines))
        return results

    def _match_functions(self) -> None:
        group = next(matrix.groups(load_catalog_op("abs", kernel="torch.abs"), Selection(), self.device))  # any case
        group = CaseGroup(group.workload, group.cases, job_input=(self.library, Path.cwd(), self.calls))
        (result,) = self._results([group], "opspec.library.job:survey", self.library)
        if not result.extra:
            raise RunError(f"{self.library} cannot be read: {result.message}")
        self.functions, self.unmatched = result.extra["matched"], result.extra["unmatched"]

    def _try_context(self) -> None:
        """With one case for each dtype and attrs: a library may take over only some."""
        self.left_out = {op: NOT_TORCH for op, call in self.calls.items() if not call.torch}
        self.replaced = [op for op in self.calls if op not in self.left_out]
        specs = load_texts(self._text(op, self._within(op, Path.cwd()), Path.cwd()) for op in self.replaced)
        selection = Selection(dtypes=self.session.selection.dtypes, variants=("base",))
        first: dict[object, CaseGroup] = {}
        for workload, cases, *_ in matrix.groups(specs, selection, self.device):
            first.setdefault((workload.op.name, workload.dtype, repr(workload.attrs)), CaseGroup(workload, cases))
        results = self._results([*first.values()], "opspec.library.job:probe", self.context)
        changed = {each.op for each in results if each.status != "skip" or each.message == within.REPLACED}
        unchanged = {each.op for each in results if each.message == within.NOT_REPLACED}
        self.left_out |= {op: NOT_REPLACED if op in unchanged else NOT_TRIED for op in {*self.replaced} - changed}
        self.replaced = [op for op in self.replaced if op in changed]

    def _within(self, op: str, folder: Path) -> dict[str, Any]:
        reference, arguments = within.split(self.context or "")
        place, colon, name = reference.rpartition(":")
        return {"within": {"within": f"{_moved(place, folder)}{colon}{name}{arguments}", "call": self.calls[op].torch}}

    def _text(self, op: str, kernels: dict[str, Any], folder: Path) -> Text:
        given = {"--library": self.library, "--within": self.context}
        source = ("check", op, *(word for option, value in given.items() if value for word in (option, value)))
        return Text(folder / f"{op}.yaml", write.document({"op": op, "extends": op, "kernels": kernels}), source)

    def texts(self, folder: Path) -> list[Text]:
        """A spec for each op, as it would be written in that folder."""
        kernels: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for name, (op, args) in self.functions.items():
            reference = f"{_moved(self.library or '', folder)}:{name}"
            kernels[op][name] = reference if args is None else {"python": reference, "args": args}
        for op in self.replaced:
            kernels[op] |= self._within(op, folder)
        return [self._text(op, kernels[op], folder) for op in sorted(kernels)]

    def specs(self) -> list[Spec]:
        return load_texts(self.texts(Path.cwd()))


def _moved(place: str, folder: Path) -> str:
    """A module's name, or a file's path as seen from that folder."""
    return os.path.relpath(Path(place).resolve(), folder.resolve()) if place.endswith(".py") else place
