"""YAML text to nodes that know their place, with merge keys applied and within the limits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from opspec.spec.errors import Place, Problems, SpecError, mistake, quoted

MAX_BYTES = 4 * 2**20
MAX_VALUES = 100_000  # of a file: as many as can be read in time to refuse it within a second
MAX_DEPTH = 32
MAX_ALIASED = 100_000  # values that a file's aliases stand for; a long text counts as one for each 100 letters

_QUOTE = "put the whole expression in quotes"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL", "None")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBERS: tuple[tuple[re.Pattern[str], Any], ...] = (
    (re.compile(r"[-+]?[0-9]{1,300}"), int),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"0x[0-9a-fA-F]{1,250}|0o[0-7]{1,300}"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?\.?(inf|Inf|INF|nan|NaN|NAN)"), lambda text: float(text.replace(".", ""))),
)
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map", "merge")}


@lru_cache(maxsize=4096)
def typed(text: str) -> Any:
    """What unquoted text means, by YAML 1.2 and with Python's `inf`, `nan` and `None`."""
    if text in _WORDS:
        return _WORDS[text]
    for pattern, convert in _NUMBERS:
        if pattern.fullmatch(text):
            return convert(text)
    return text


class Node:
    __slots__ = ("_file", "_mark", "depth", "size")

    def __init__(self, file: str, mark: Any) -> None:
        self._file, self._mark = file, mark
        self.size = self.depth = 1  # with aliases written out

    @property
    def place(self) -> Place:
        return Place(self._file, self._mark.line + 1, self._mark.column + 1)

    def mistake(self, message: str) -> SpecError:
        return mistake(self.place, message)


class Scalar(Node):
    __slots__ = ("plain", "text")
    text: str
    plain: bool  # not in quotes

    @property
    def value(self) -> Any:
        return typed(self.text) if self.plain else self.text

    def with_text(self, text: str, *, plain: bool = True) -> Scalar:
        node = Scalar(self._file, self._mark)
        node.text, node.plain = text, plain
        return node


class Items(Node):
    __slots__ = ("items",)
    items: list[Node]


class Entries(Node):
    __slots__ = ("keys", "values")
    keys: dict[str, Scalar]
    values: dict[str, Node]


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.plain and node.value is None


def is_blank(node: Node) -> bool:
    """Nothing at all was written, as after `x:`."""
    return isinstance(node, Scalar) and node.plain and not node.text


def _open_brackets(node: Node) -> int:
    return node.text.count("(") - node.text.count(")") if isinstance(node, Scalar) and node.plain else 0


class _Reader:
    def __init__(self, file: str, data: bytes, problems: Problems) -> None:
        self.file, self.problems = file, problems
        self.next_event = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(data).get_event
        self.anchors: dict[str, Node] = {}
        self.values = self.aliased = 0

    def documents(self) -> Iterator[Node]:
        while (event := self.next_event()) is not None:
            if isinstance(event, yaml.NodeEvent):
                yield self.node(event, 0)

    def node(self, event: Any, depth: int) -> Node:
        node: Node
        self.values += 1
        if self.values > MAX_VALUES:
            here = Node(self.file, event.start_mark)
            raise here.mistake(f"the file has more than the limit of {MAX_VALUES:,} values")
        if type(event) is yaml.ScalarEvent:
            node = Scalar(self.file, event.start_mark)
            node.text = event.value
            node.plain = not event.tag.endswith(":str") if event.tag else not event.style
            node.size += len(node.text) // 100
        elif type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        else:
            node = self.collection(event, depth)
        if event.tag and event.tag not in _TAGS:
            self.problems.add(node.place, f"the YAML tag {quoted(event.tag)} has no meaning in a spec")
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, event: Any, depth: int) -> Node:
        here, name = Node(self.file, event.start_mark), event.anchor
        if (node := self.anchors.get(name)) is None:
            raise here.mistake(f"no anchor &{name} is complete before this alias; quote text that starts with *")
        self.aliased += node.size
        if self.aliased > MAX_ALIASED:
            raise here.mistake(f"aliases expand to more than the limit of {MAX_ALIASED:,} values")
        if depth + node.depth > MAX_DEPTH:
            raise here.mistake(f"nested more than the limit of {MAX_DEPTH} deep")
        return node

    def collection(self, event: Any, depth: int) -> Node:
        node = (Items if type(event) is yaml.SequenceStartEvent else Entries)(self.file, event.start_mark)
        if depth >= MAX_DEPTH:
            raise node.mistake(f"nested more than the limit of {MAX_DEPTH} deep")
        children, cut = [], False
        while not isinstance(inner := self.next_event(), yaml.CollectionEndEvent):
            child = self.node(inner, depth + 1)
            children.append(child)
            node.size += child.size
            if child.depth >= node.depth:
                node.depth = child.depth + 1
            cut = cut or (type(child) is Scalar and "(" in child.text)
        if cut and event.flow_style:
            children = self.rejoined(children, isinstance(node, Entries))
        if isinstance(node, Entries):
            self.fill(node, children)
        else:
            node.items = children
        return node

    def rejoined(self, children: list[Node], mapping: bool) -> list[Node]:
        """Mend `[min(M, N)]` and `{x: (4, 8)}`, which YAML cuts at the comma."""
        mended, rest = [], iter(children)
        for child in rest:
            if (still_open := _open_brackets(child)) > 0 and isinstance(child, Scalar):
                pieces = [child.text]
                while still_open > 0:
                    piece = next(rest, None)
                    if not (isinstance(piece, Scalar) and piece.plain) or (mapping and not is_blank(next(rest, child))):
                        raise child.mistake(f"{quoted(child.text)} is cut short, as YAML splits at commas; {_QUOTE}")
                    pieces.append(piece.text)
                    still_open += _open_brackets(piece)
                child = child.with_text(", ".join(pieces))
            mended.append(child)
        return mended

    def fill(self, node: Entries, children: list[Node]) -> None:
        node.keys, node.values = {}, {}
        seen: dict[str, Scalar] = {}
        for key, value in zip(children[::2], children[1::2], strict=False):
            if not isinstance(key, Scalar):
                self.problems.add(key.place, "a key must be a name")
            elif (first := seen.setdefault(key.text, key)) is not key:
                self.problems.add(key.place, f"repeated key {quoted(key.text)}; it is also on line {first.place.line}")
            elif key.text == "<<" and key.plain:
                self.merge(node, value)
            else:
                node.keys[key.text], node.values[key.text] = key, value

    def merge(self, node: Entries, value: Node) -> None:
        for source in value.items if isinstance(value, Items) else [value]:
            if not isinstance(source, Entries):
                self.problems.add(source.place, "`<<` merges mappings only")
                continue
            for name, key in source.keys.items():
                node.keys.setdefault(name, key)
                node.values.setdefault(name, source.values[name])


def _syntax_error(file: str, data: bytes, error: yaml.MarkedYAMLError) -> SpecError:
    mark, start = error.problem_mark, error.context_mark
    assert mark is not None
    lines = data.splitlines()
    line = b"".join(lines[mark.line : mark.line + 1])
    message = f"not valid YAML: {error.problem}"
    if start is not None and start.line != mark.line:
        message += f" ({error.context} that starts on line {start.line + 1})"
    if "depth" in message:  # some builds of libyaml stop first, as they read ahead
        message = f"nested more than the limit of {MAX_DEPTH} deep"
    elif b"\t" in line:
        message += "; this line has a tab, and YAML takes only spaces"
    elif any("\N{NO-BREAK SPACE}".encode() in each for each in lines[max(mark.line - 1, 0) : mark.line + 1]):
        message += "; there is a no-break space here or a line above, and YAML takes only plain spaces"
    elif line.startswith(b"```"):
        message += "; remove the Markdown fence"
    elif "flow" in (error.context or "") or "mapping values" in (error.problem or ""):
        message += f"; check the brackets and the indent, and if a value holds [ ] {{ }} or a colon, {_QUOTE}"
    return mistake(Place(file, mark.line + 1, mark.column + 1), message)


def documents(file: str, problems: Problems) -> list[Node]:
    """A file's documents, less the empty ones. Mistakes that reading can get past go to `problems`."""
    try:
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise mistake(Place(file), f"cannot be read: {error.strerror}") from None
    return parsed(file, data, problems)


def parsed(file: str, data: bytes, problems: Problems) -> list[Node]:
    """The same, from what the file holds or would hold."""
    if len(data) > MAX_BYTES:
        raise mistake(Place(file, 1, 1), f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        return [node for node in _Reader(file, data, problems).documents() if not is_null(node)]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, data, error) from None
    except yaml.reader.ReaderError as error:
        before = data[: error.position].split(b"\n")
        place = Place(file, len(before), len(before[-1]) + 1)
        raise mistake(place, f"not readable as text ({error.reason}); save the file as UTF-8") from None
