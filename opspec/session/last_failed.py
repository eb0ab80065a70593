"""Which cases failed when they last ran from a folder, for `--last-failed`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opspec.cache import cache_dir, digest
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.verdict import BAD, Result

if TYPE_CHECKING:
    from opspec.spec.load import Spec


class LastFailed:
    """Only a convenience, so a file that cannot be read or written never stops a run."""

    def __init__(self, folder: Path) -> None:
        self._path = cache_dir() / "last-failed" / f"{digest(os.fsencode(folder))}.json"
        self.failed, self.seed = self._read()

    def _read(self) -> tuple[set[str], int]:
        try:
            state = json.loads(self._path.read_bytes())
            return set(state["failed"]), int(state["seed"])
        except (OSError, ValueError, LookupError, TypeError):
            return set(), 0

    def narrow(self, specs: Sequence[Spec], selection: Selection, device: str) -> list[CaseGroup]:
        """The selected cases that failed."""
        from opspec.plan.matrix import groups

        ids = tuple(self.failed.intersection(selection.ids or self.failed))
        return list(groups(specs, dataclasses.replace(selection, ids=ids), device)) if ids else []

    def follow(self, results: Iterable[Result], seed: int) -> Iterator[Result]:
        """Pass `results` on, and remember them. A case that did not run keeps its record."""
        failed, fixed = set(), set()
        for result in results:
            if result.status in BAD:
                failed.add(result.id)
            elif result.id in self.failed and result.code != "not_run":
                fixed.add(result.id)
            yield result
        if failed or fixed:
            with contextlib.suppress(OSError):
                self._update(failed, fixed, seed)

    def _update(self, failed: set[str], fixed: set[str], seed: int) -> None:
        from filelock import FileLock

        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        with FileLock(self._path.with_suffix(".lock")):  # shards that run side by side end together
            known, known_seed = self._read()
            state = {"failed": sorted(known - fixed | failed), "seed": seed if failed else known_seed}
            try:
                draft.write_text(json.dumps(state), encoding="ascii")
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)
