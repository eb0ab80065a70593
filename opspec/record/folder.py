"""Writes what was recorded into a folder of specs."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.record import log
from opspec.record.specs import spec_of
from opspec.report.text import counted
from opspec.spec import write
from opspec.spec.catalog_calls import catalog_calls
from opspec.spec.errors import SpecError
from opspec.spec.load import Spec, Text, load_texts

_STAND_IN = "The kernel is a stand-in: the golden itself. Name yours here, or with --kernel."
_NO_REFERENCE = "The golden is the kernel itself, so a case can fail on memory or state, or be skipped, but never pass."
_NO_REFERENCE += "\nPut a reference in the place of the whole `golden`, or compare another --kernel with this one."


class Written(NamedTuple):
    op: str
    calls: int
    rows: int
    left_out: int  # distinct rows
    exact: bool  # whether `left_out` is, or only an upper limit
    remark: str  # the file's name, or why there is none

    def omitted(self) -> str:
        return f"{'' if self.exact else 'up to '}{self.left_out:,}"


class Folder:
    def __init__(self, path: Path, recording: Path, catalog: Sequence[Spec], limit: int) -> None:
        self.path, self.recording, self.limit = path, recording, limit
        self.parents, self.known = {spec.op.name: spec for spec in catalog}, catalog_calls(catalog)
        self.reasons: defaultdict[str, set[str]] = defaultdict(set)  # why calls make no row -> their ops
        self.created = 0

    def write(self) -> Iterator[Written]:
        ops, forgotten = log.read(self.recording)
        for op, entries in sorted(ops.items()):
            for entry in entries:
                if entry.call.get("why"):
                    self.reasons[entry.call["why"]].add(op)
            # A function of the program's may fit the catalog's op in some calls only.
            kinds = defaultdict(list)
            for entry in (each for each in entries if "why" not in each.call):
                kinds[bool(entry.call.get("extends"))].append(entry)
            for extends, alike in kinds.items():
                yield self._op(op if extends or len(kinds) == 1 else f"{op}.other", alike, forgotten)

    def _op(self, op: str, entries: list[log.Entry], forgotten: log.Forgotten) -> Written:
        kept = log.chosen(entries, self.limit)
        path = self.path / f"{re.sub(r'[^A-Za-z0-9_.-]', '_', op)}.yaml"
        left_out = len(entries) - len(kept) + forgotten.rows[op]
        count = sum(each.count for each in entries) + forgotten.calls[op]
        written = Written(op, count, len(kept), left_out, not forgotten.rows[op], path.name)
        if path.exists() or path.is_symlink():
            return written._replace(rows=0, remark=f"not written: {path.name} is there already")
        calls = [{**each.call, "op": op} for each in kept]
        self._keep_values(path, calls)
        comments = [f"Recorded by opspec: {counted(len(kept), 'row')}, and {written.omitted()} more were left out."]
        try:
            write.create(path, self._text(path, calls, comments))
        except SpecError as error:
            return written._replace(rows=0, remark=f"not written: {error.problems[0].message}")
        self.created += 1
        lacks_golden = calls[0]["own"] and not calls[0].get("extends")
        return written._replace(remark=f"{path.name}, which needs a golden") if lacks_golden else written

    def _keep_values(self, path: Path, calls: Sequence[log.Call]) -> None:
        if tensors := [t for call in calls for t in log.tensors_of(call) if "file" in t]:
            values = Path(tempfile.mkdtemp(prefix=f"{path.stem}-values-", dir=self.path))  # a name that is free
            shutil.copymode(self.path, values)
            for t in tensors:
                shutil.move(self.recording / t["file"], values)
                t["file"] = f"{values.name}/{t['file']}"

    def _text(self, path: Path, calls: Sequence[log.Call], comments: list[str]) -> str:
        """Raises `SpecError`, so that one odd call cannot keep the whole folder from loading."""
        first = calls[0]
        remarks = [_STAND_IN] if not first["own"] else [] if first.get("extends") else [_NO_REFERENCE]
        text = write.document(spec_of(calls, self.parents, self.known, self.path), comments + remarks)
        matrix.count(load_texts([Text(path, text, ())]), Selection(), "cpu")
        return text
