"""The JSON report, written and read one case at a time."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO, get_args

from opspec.report.results import Results
from opspec.verdict import Baseline, Result

VERSION = 1
_CHUNK = 1 << 20
_TOKEN = re.compile(r"[^ \t\r\n]")
_encode = json.JSONEncoder(allow_nan=False, default=str, check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


def write(results: Results, file: TextIO) -> None:
    counts = results.against_baseline
    compared = counts or results.run.get("known")
    head = {
        "version": VERSION,
        "summary": results.summary,
        **({"baseline": {name: counts[name] for name in get_args(Baseline)}} if compared else {}),
        "environment": results.environment,
        "run": results.run,
        "interrupted": results.interrupted,
    }
    file.write("{" + "".join(f'"{key}": {dumps(value)},\n ' for key, value in head.items()) + '"cases": [')
    separator = "\n  "
    for result in results:
        file.write(separator + dumps(_entry(result)))
        separator = ",\n  "
    file.write("\n ]}\n")


def _entry(result: Result) -> dict[str, Any]:
    entry = result._asdict()
    if evidence := result.evidence:
        entry["evidence"] = {**evidence._asdict(), "samples": [sample._asdict() for sample in evidence.samples]}
    return entry


def dumps(value: Any) -> str:
    """Strict JSON, in ASCII. An infinity or a NaN becomes the text "inf", "-inf" or "nan"."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(_finite(value))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def members(path: Path) -> Iterator[tuple[str, Any]]:
    """The keys and values of a file's object, however it is laid out. ValueError if it is no JSON object.

    "cases" comes as an iterator, good until the next member is asked for: a million of them don't fit in memory.
    """
    with path.open("rb") as raw, io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4))) as file:
        reader = _Reader(file)
        for _ in reader.items("{", "}"):
            key = str(reader.value())
            reader.take(":")
            if key == "cases":
                cases = (reader.value() for _ in reader.items("[", "]"))
                yield key, cases
                for _case in cases:
                    pass
            else:
                yield key, reader.value()
        if reader.peek():
            raise reader.error("more follows the report")


class _Reader:
    """Steps through the outer brackets of a JSON text; the standard decoder reads what is inside."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.text, self.at, self.line = file, "", 0, 1

    def more(self) -> bool:
        # Reading as much again as is held keeps the retries on a long value linear.
        chunk = self.file.read(max(_CHUNK, len(self.text) - self.at))
        if chunk:
            self.line += self.text.count("\n", 0, self.at)
            self.text, self.at = self.text[self.at :] + chunk, 0
        return bool(chunk)

    def peek(self) -> str:
        while not (token := _TOKEN.search(self.text, self.at)):
            if not self.more():
                return ""
        self.at = token.start()
        return token[0]

    def take(self, mark: str) -> None:
        found = self.peek()
        if found != mark:
            raise self.error(f"expected {mark!r}, found {found!r}" if found else "the file ends too early")
        self.at += 1

    def items(self, opening: str, closing: str) -> Iterator[None]:
        self.take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.at += 1
                yield
        self.take(closing)

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # Only an error at the end of what is held, or inside a text, can be due to a cut.
                cut = len(self.text) - error.pos < 16 or error.msg.startswith("Unterminated")
                if not cut or not self.more():
                    self.at = error.pos
                    raise self.error("the file ends too early" if cut else error.msg.removesuffix(" at")) from None
            else:
                if len(self.text) - end > 2 or not self.more():  # a number may go on in the next chunk
                    self.at = end
                    return value

    def error(self, message: str) -> ValueError:
        line = self.line + self.text.count("\n", 0, self.at)
        return ValueError(f"line {line}: {message}")
