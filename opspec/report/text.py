"""Wording that all reports share, and the escaping that keeps users' text harmless."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# What moves a terminal's cursor, reorders text, or has no place in UTF-8 or XML.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_DIGITS = re.compile(r"[0-9]+")
MAX_LINE = 1000


def escaped(text: str) -> str:
    """The text, with each character that is not safe to show written as its Python escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def inline(text: str) -> str:
    """As `escaped`, for a name: on one line."""
    return escaped(text).replace("\n", "\\n").replace("\t", "\\t")


def first_line(text: str) -> str:
    return cut(text.lstrip().partition("\n")[0].rstrip())


def cut(line: str, width: int = MAX_LINE) -> str:
    return line if len(line) <= width else line[: width - 3] + "..."


def excerpt(text: str, limit: int) -> list[str]:
    """At most `limit` safe lines, from both ends: a compiler's point comes first, and a traceback's last."""
    lines = text.replace("\r\n", "\n").strip("\n").rstrip().split("\n") if text.strip() else []
    if len(lines) > limit:
        head = (limit - 1) // 2
        lines[head : head + 1 - limit] = [f"... {len(lines) - limit + 1:,} more lines ..."]
    return [escaped(cut(line)) for line in lines]


def natural(text: str) -> bytes:
    """A sort key that puts 37 before 512."""
    return _DIGITS.sub(lambda found: found[0].zfill(12), text).encode(errors="surrogatepass")


def command(words: Iterable[str]) -> str:
    """One line that a shell splits into exactly these words."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if inline(word) == word:
        return shlex.quote(word)
    # Only the $'...' form spells a line break, a control character or a stray byte in printable ones.
    data = os.fsencode(re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", word))
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in data) + "'"


def value(item: Any) -> str:
    """An attr or a shape. It reads the same before and after a trip through JSON."""
    if isinstance(item, list | tuple):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, Mapping):
        return f"{{{', '.join(f'{key}: {value(inner)}' for key, inner in item.items())}}}"
    return str(item)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], last: str = "and", limit: int = 6) -> str:
    if len(items) > limit:
        return f"{', '.join(items[: limit - 1])} {last} {len(items) - limit + 1:,} more"
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def ulps(error: float | None) -> str:
    if error is None:
        return ""
    if 10 <= error < 1e4:
        return f"{error:.0f}"
    return f"{error:.2g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
