"""More results than fit in memory, given back in order."""

from __future__ import annotations

import heapq
import pickle
import tempfile
import weakref
from collections.abc import Hashable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import IO, Any

from opspec.report import text
from opspec.verdict import Result

MEMORY = 64 << 20  # bytes of pickles that are held before any goes to disk
BATCH = 512  # results that are pickled together: one by one costs three times as much
RUN = 4096  # results that are sorted together
STEP = 16  # results of each sorted run that are held while the runs are merged

_Block = bytes | tuple[int, int]  # a pickled list, or its offset and length in the file


class Spool:
    """Lists of results, by key. Adding is cheap; a list is sorted when it is first read."""

    def __init__(self) -> None:
        self._pending: dict[Hashable, list[tuple[Any, ...]]] = {}
        self._count = 0
        self._unsorted: dict[Hashable, list[_Block]] = {}
        self._runs: dict[Hashable, list[list[_Block]]] = {}
        self._held = self._end = 0
        self._file: IO[bytes] | None = None

    def add(self, key: Hashable, result: Result) -> None:
        self._pending.setdefault(key, []).append(result[:])
        self._count += 1
        if self._count % BATCH == 0:
            self._flush()

    def read(self, key: Hashable) -> Iterator[Result]:
        """By id."""
        self._flush()
        runs = self._runs.setdefault(key, [])
        fresh = self._load(self._unsorted.pop(key, []))
        while run := [((text.natural(fields[0]), fields[0]), fields) for fields in islice(fresh, RUN)]:
            run.sort(key=itemgetter(0))
            runs.append([self._save(run[start : start + STEP]) for start in range(0, len(run), STEP)])
        return (Result._make(fields) for _, fields in heapq.merge(*map(self._load, runs), key=itemgetter(0)))

    def _flush(self) -> None:
        for key in list(self._pending):
            block = self._save(self._pending[key])
            del self._pending[key]
            self._unsorted.setdefault(key, []).append(block)

    def _save(self, items: list[Any]) -> _Block:
        data = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
        if self._held + len(data) > MEMORY:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                self._file.seek(self._end)
                if self._file.write(data) == len(data):
                    self._end += len(data)
                    return self._end - len(data), len(data)
            except OSError:
                pass  # if the disk is full, keep it in memory
        self._held += len(data)
        return data

    def _load(self, blocks: list[_Block]) -> Iterator[Any]:
        return chain.from_iterable(pickle.loads(self._bytes(block)) for block in blocks)

    def _bytes(self, block: _Block) -> bytes:
        if isinstance(block, bytes):
            return block
        assert self._file
        self._file.seek(block[0])
        return self._file.read(block[1])
