"""Reading JSON reports back, and checking that together they make a whole run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from opspec.report import text
from opspec.report.formats import json
from opspec.report.results import Results
from opspec.report.untested import without_empty_passes
from opspec.verdict import Baseline, Code, Result, Severity

MAX_SHARDS = 100_000
_OPTIONAL: dict[str, Any] = {"suite": None, "source": (), "shapes": {}, "symbols": {}, "attrs": {}, "config": {}}
_FIELDS = frozenset(Result._fields) - {"severity"}  # which is worked out anew
_WORDS = {"code": get_args(Code), "baseline": get_args(Baseline)}
Mark = Callable[[Result, int | None], Result]  # given a case and the seed of its run
_result = TypeAdapter(Result).validate_python


class ReportError(ValueError):
    """A file is not a report that this release can read."""


class _Part(BaseModel):
    """What tells one run of a CI matrix from the others."""

    seed: int | None = None
    device: str | None = None
    shard: tuple[int, int] | None = None

    @model_validator(mode="after")
    def _check(self) -> _Part:
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise ValueError("there is no shard {}/{}".format(*self.shard))
        return self


class _NoCases(BaseModel):
    message: str
    fails: bool


class _Run(_Part):
    model_config = ConfigDict(extra="allow")

    rerun: list[str] = []
    fail_on: Severity | None = None
    known: list[str] = []
    no_cases: list[_NoCases] = []
    parts: list[_Part] = []  # in a merged report, the runs that it was made of


class _Head(BaseModel):
    environment: dict[str, Any] = {}
    run: _Run = Field(default_factory=_Run)
    interrupted: bool = False


class _Shrunk(BaseModel):
    shapes: dict[str, Any] = {}
    inputs: dict[str, Any] = {}
    message: str = ""


def merge(paths: Sequence[Path], mark: Mark = lambda result, seed: result) -> Results:
    raw = [_head(path) for path in paths]
    heads = [head for head, _ in raw]
    results = Results()
    results.environment = _common([head.environment for head in heads])
    results.run = _common([run for _, run in raw])
    results.interrupted = any(head.interrupted for head in heads)
    parts = [part for head in heads for part in head.run.parts or [head.run]]
    if len(parts) > 1:
        results.run["parts"] = [part.model_dump(include=set(_Part.model_fields)) for part in parts]
    results.problems = list(_shard_problems(parts))
    results.run.pop("no_cases", None)
    if no_cases := {each.message: each.model_dump() for head in heads for each in head.run.no_cases}:
        results.run["no_cases"] = list(no_cases.values())

    def cases() -> Iterator[Result]:
        for path, head in zip(paths, heads, strict=True):
            # Runs with different seeds or devices: each case takes along the words that rerun it.
            words = () if "rerun" in results.run else tuple(head.run.rerun)
            for result in cases_of(path):
                yield mark(result._replace(source=result.source + words) if words else result, head.run.seed)

    for result in without_empty_passes(cases()):
        results.add(result)
    return results


def _head(path: Path) -> tuple[_Head, dict[str, Any]]:
    """All but the cases, checked; and the `run` as it was written."""
    found: dict[str, Any] = {}
    with _reading(path):
        if path.exists() and not path.is_file() and not path.is_dir():
            raise ReportError(f"{path}: a report is read twice, so it must be a file and not a pipe")
        for key, value in json.members(path):
            found[key] = value
            if key == "version" and type(value) is int and value > json.VERSION:
                raise ReportError(f"{path}: this is a version {value} report; upgrade opspec to read it")
            if found.keys() >= {"version", "cases", *_Head.model_fields}:
                break
        if found.get("version") != json.VERSION or "cases" not in found:
            raise ValueError(f'it needs "version": {json.VERSION} and "cases"')
        return _Head.model_validate(found), found.get("run", {})


def seed_of(path: Path) -> int | None:
    return _head(path)[0].run.seed


def cases_of(path: Path) -> Iterator[Result]:
    with _reading(path):
        for key, cases in json.members(path):
            for number, case in enumerate(cases if key == "cases" else (), 1):
                if not isinstance(case, dict):
                    raise ValueError(f"case {number} is not an object")
                # A later release may add fields and codes without a new version, and the first release had no codes.
                case |= {name: None for name, words in _WORDS.items() if case.get(name) not in words}
                try:
                    result = _result(_OPTIONAL | {name: case[name] for name in case.keys() & _FIELDS})
                    if result.extra and "shrunk" in result.extra:
                        _Shrunk.model_validate(result.extra["shrunk"])
                except ValidationError as error:
                    raise ValueError(f"case {number}: {first_problem(error)}") from None
                yield result


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReportError(f"{path}: {error.strerror}") from None
    except ReportError:
        raise
    except (ValueError, RecursionError) as error:
        reason = first_problem(error) if isinstance(error, ValidationError) else error
        raise ReportError(f"{path}: not a JSON report of opspec: {reason}") from None


def first_problem(error: ValidationError, *parents: str) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, (*parents, *problem['loc'])))}: {problem['msg']}"


def _common(mappings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The entries on which all agree."""
    first = mappings[0] if mappings else {}
    return {key: value for key, value in first.items() if all(key in m and m[key] == value for m in mappings[1:])}


def _shard_problems(parts: Sequence[_Part]) -> Iterator[str]:
    series: dict[tuple[int, str | None, int | None], Counter[int]] = {}
    for part in parts:
        if part.shard:
            series.setdefault((part.shard[1], part.device, part.seed), Counter())[part.shard[0]] += 1
    for (total, device, seed), seen in series.items():
        which = f" (device {device}, seed {seed})" if len(series) > 1 else ""
        missing = [f"{n}/{total}" for n in range(1, min(total, MAX_SHARDS) + 1) if n not in seen]
        repeated = [f"{n}/{total}" for n in sorted(seen) if seen[n] > 1]
        for shards, fault in ((missing, "missing"), (repeated, "repeated, and counted each time")):
            if shards:
                noun, verb = ("Shards", "are") if len(shards) > 1 else ("Shard", "is")
                yield f"{noun} {text.listed(shards)}{which} {verb} {fault}."
