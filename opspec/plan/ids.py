"""The parts of an id. They need no quoting in a shell, and different contents never share a text."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from opspec.dtypes import DType
from opspec.spec.op import Op
from opspec.spec.yaml_nodes import typed

_LONGEST = 40  # of one value
_LARGEST = 10**_LONGEST
_WORD = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


@lru_cache(maxsize=4096)
def of_name(name: str) -> str:
    return quote(name, safe="", errors="backslashreplace").replace("~", "%7E")


def of_op(op: Op) -> str:
    return of_name(op.name) if op.suite is None else f"{of_name(op.name)}/{of_name(op.suite)}"


@lru_cache(maxsize=4096)
def of_shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "0d"


def scattered(text: str) -> int:
    """A number below 2**32. A CRC's low bits follow the text too closely, so mix them, and use the high ones."""
    return zlib.crc32(text.encode()) * 0x9E3779B1 % 2**32


def turn(text: str, count: int) -> int:
    """Which of `count` shares a text falls in, the same in every run."""
    return scattered(text) * count >> 32


def _short(value: Any) -> str | None:
    if isinstance(value, DType):
        return f"torch.{value}"
    if isinstance(value, str):
        return value if _WORD.fullmatch(value) and typed(value) is value else None
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if isinstance(value, list | tuple | dict) else repr(value)


def of_value(value: Any) -> str:
    """A list is `0:1`, or `0:` for one item. What has no short, plain form ends in a digest."""
    if type(value) is int and -_LARGEST < value < _LARGEST:
        return str(value)
    if isinstance(value, list | tuple):
        items = [_short(item) for item in value]
        text = None if None in items else ":".join(map(str, items)) + ":" * (len(items) < 2)
    else:
        text = _short(value)
    if text is not None and len(text) <= _LONGEST:
        return text
    from hashlib import blake2b

    words = "_".join(re.findall(r"[\w.-]+", str(value)[:200], re.ASCII))[:20]
    return f"{words}@{blake2b(ascii(value).encode(), digest_size=6).hexdigest()}"


def of_settings(settings: Mapping[str, Any]) -> str:
    return ",".join([f"{of_name(name)}={of_value(settings[name])}" for name in sorted(settings)])
