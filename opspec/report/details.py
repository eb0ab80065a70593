"""The lines that tell one failing case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from opspec.report import text
from opspec.verdict import Evidence, Result

MAX_SAMPLES = 3


def message(result: Result) -> str:
    if result.status == "xpass":
        return f"passed, but is marked xfail: {result.message}"
    return result.message or result.kind or result.status


def details(result: Result, limit: int) -> Iterator[str]:
    """Safe lines on one failure, to follow its message's first line. Long texts are cut to `limit` lines."""
    yield from text.excerpt(message(result).lstrip().partition("\n")[2], limit)
    if result.evidence:
        yield from _aligned(samples(result.evidence)[: 1 + MAX_SAMPLES])
    if printed := text.excerpt(result.printed, limit):
        yield "the kernel printed:"
        yield from (f"| {line}" for line in printed)
    yield from extras(result)


def extras(result: Result) -> Iterator[str]:
    """What `--shrink` and `--dump` added, and the fuzzer."""
    extra = result.extra or {}
    if "row" in extra:
        variant = f", and to `variants`: {extra['row_variant']}" if "row_variant" in extra else ""
        yield text.inline(f"to keep this case, add to `shapes`: {extra['row']}{variant}")
    yield from _saved(extra)
    if isinstance(shrunk := extra.get("shrunk"), Mapping):
        shapes = ", ".join(f"{name} {text.value(shape)}" for name, shape in shrunk.get("shapes", {}).items())
        cut_short = "" if shrunk.get("finished", True) else ", when the time for it ran out"
        yield text.inline(f"shrunk to {shapes}{cut_short}:")
        for name, values in shrunk.get("inputs", {}).items():
            yield from (f"  {line}" for line in text.excerpt(f"{name} = {values}", 8))
        yield f"  {text.inline(text.first_line(shrunk.get('message', '')))}"
        yield from (f"  {line}" for line in _saved(shrunk))
    if "not_shrunk" in extra:
        yield text.inline(f"not shrunk: {extra['not_shrunk']}")


def _saved(extra: Mapping[str, Any]) -> Iterator[str]:
    for key, lead in (("dump", "saved in "), ("caveat", "  but "), ("not_dumped", "not saved: ")):
        if key in extra:
            yield text.inline(f"{lead}{extra[key]}")


def samples(evidence: Evidence) -> list[list[str]]:
    """The worst places as a table, heading first; no rows at all if there are none."""
    names = list(dict.fromkeys(name for sample in evidence.samples for name in sample.inputs))
    rows = [
        [evidence.output + text.value(s.place), *(s.inputs.get(name, "") for name in names), s.got, s.wanted, s.allowed]
        for s in evidence.samples
    ]
    return [list(map(text.inline, row)) for row in (["at", *names, "got", "wanted", "allowed"], *rows)] if rows else []


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
