"""The distinct calls of a program, in bounded memory, and in a file that outlives a crash."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

# A call, as JSON: `op`, and either `why` it makes no row, or `call`, `inputs`, `attrs` and the like.
Call = dict[str, Any]
MAX_ROWS = 200  # of one op in a spec
HELD = 512  # distinct calls of one function; then the dullest half is forgotten
MAX_LINES = 20_000  # since the file was last written anew
FILE = "calls.jsonl"


@dataclass(slots=True)
class Entry:
    number: int
    count: int
    call: Call


class Forgotten(NamedTuple):
    """By op. A row that is seen again after it was forgotten counts again."""

    rows: Counter[str]
    calls: Counter[str]


def tensors_of(call: Call) -> list[dict[str, Any]]:
    inputs = call.get("inputs", {}).values()
    return [t for each in inputs for t in ([each] if "shape" in each else each.get("list", ()))]


def _extremes(call: Call) -> tuple[int, ...]:
    """Most elements, fewest, the longest last axis, most axes, and strides of its own."""
    tensors = tensors_of(call)
    shapes = [t["shape"] for t in tensors] or [[]]
    size, last = sum(map(math.prod, shapes)), max(shape[-1] if shape else 0 for shape in shapes)
    return size, -size, last, max(map(len, shapes)), any(t["strides"] for t in tensors)


def chosen(entries: Iterable[Entry], limit: int) -> list[Entry]:
    """The most frequent of each dtype, the most extreme, and then by frequency."""
    frequent = sorted(entries, key=lambda each: (-each.count, each.number))
    by_dtype: dict[object, Entry] = {}
    for each in frequent:
        by_dtype.setdefault(tuple(t["dtype"] for t in tensors_of(each.call)), each)
    extreme = [frequent[sizes.index(max(sizes))] for sizes in zip(*(_extremes(e.call) for e in frequent), strict=True)]
    ranked = {each.number: each for each in (*frequent[:1], *extreme, *by_dtype.values(), *frequent)}
    return list(ranked.values())[:limit]


class Log:
    """A call is written when it is new, and each time that its count doubles."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lines, self.numbers = folder, 0, count()
        self.entries: defaultdict[Hashable, dict[Hashable, Entry]] = defaultdict(dict)  # by function, then arguments
        self.forgotten = Forgotten(Counter(), Counter())
        self.stream = (folder / FILE).open("a", encoding="utf-8", buffering=1)

    def again(self, function: Hashable, key: Hashable) -> bool:
        """Count a call, if it has been seen."""
        if (entry := self.entries[function].get(key)) is None:
            return False
        entry.count += 1
        if not entry.count & (entry.count - 1):
            self._write(entry)
        return True

    def add(self, function: Hashable, key: Hashable, describe: Callable[[int], Call]) -> None:
        entries, number = self.entries[function], next(self.numbers)
        entries[key] = Entry(number, 1, describe(number))
        self._write(entries[key])
        if len(entries) > HELD:
            kept = {each.number for each in chosen(entries.values(), HELD // 2)}
            for old in [old for old, each in entries.items() if each.number not in kept]:
                entry = entries.pop(old)
                if "why" not in entry.call:
                    self.forgotten.rows[entry.call["op"]] += 1
                    self.forgotten.calls[entry.call["op"]] += entry.count
                for t in tensors_of(entry.call):
                    if "file" in t:
                        (self.folder / t["file"]).unlink()

    def _write(self, entry: Entry) -> None:
        self.stream.write(_line(entry))
        self.lines += 1
        if self.lines > MAX_LINES:
            self.rewrite()

    def rewrite(self) -> None:
        """With exact counts, and without what was forgotten."""
        fresh = self.folder / f"{FILE}.new"
        stream = fresh.open("w", encoding="utf-8", buffering=1)
        stream.write(json.dumps(self.forgotten._asdict()) + "\n")
        stream.writelines(_line(entry) for entries in list(self.entries.values()) for entry in list(entries.values()))
        fresh.replace(self.folder / FILE)
        self.stream.close()
        self.stream, self.lines = stream, 0


def _line(entry: Entry) -> str:
    return json.dumps([entry.number, entry.count, entry.call]) + "\n"


def read(folder: Path) -> tuple[dict[str, list[Entry]], Forgotten]:
    """Each op's distinct calls, and how many more were forgotten."""
    latest, forgotten = {}, Forgotten(Counter(), Counter())
    path = folder / FILE
    # What follows the last line break was cut short by a crash.
    for line in path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else ():
        if isinstance(found := json.loads(line), dict):
            forgotten = Forgotten(Counter(found["rows"]), Counter(found["calls"]))
        else:
            latest[found[0]] = Entry(*found)
    distinct: dict[str, Entry] = {}  # `x + y` and `torch.add(x, y)` are one row
    for entry in latest.values():
        if all((folder / t["file"]).exists() for t in tensors_of(entry.call) if "file" in t):
            first = distinct.setdefault(_identity(entry.call), entry)
            if first is not entry:
                first.count += entry.count
                first.call["grad"] = first.call.get("grad") or entry.call.get("grad")
                for one, other in zip(tensors_of(first.call), tensors_of(entry.call), strict=True):
                    one["positive"] = one.get("positive") and other.get("positive")
    ops = defaultdict(list)
    for entry in distinct.values():
        ops[entry.call["op"]].append(entry)
    return ops, forgotten


def _identity(value: Any) -> str:
    if isinstance(value, dict):
        return repr({key: _identity(item) for key, item in value.items() if key not in _INCIDENTAL})
    return repr([*map(_identity, value)] if isinstance(value, list) else value)


_INCIDENTAL = ("grad", "file", "range", "positive")
