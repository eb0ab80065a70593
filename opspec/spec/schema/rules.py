"""The parts that the spec language is described with. Each both reads a node and states its JSON Schema."""

from __future__ import annotations

import ast
import keyword
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from opspec import durations
from opspec.dtypes import ALIASES, ITEMSIZE, DType, canonical
from opspec.expr.references import is_reference
from opspec.spec.errors import Place, SpecError, each, mistake, nearest, quoted, unknown
from opspec.spec.expression import Expr, expression, tree
from opspec.spec.yaml_nodes import Entries, Items, Node, Scalar, is_blank, is_null, typed

Schema = Mapping[str, Any]

_IN_FILE = re.compile(r"([^{}]+?\.(?:py|c|C|cc|cpp|cxx|cuh?|dylib|so[.\d]*)):\w[\w.{}<>:, ]*")


class Rule(NamedTuple):
    schema: Schema
    read: Callable[[Node], Any]  # raises SpecError

    def then(self, convert: Callable[[Any, Node], Any]) -> Rule:
        return Rule(self.schema, lambda node: convert(self.read(node), node))

    def about(self, description: str) -> Rule:
        return Rule({**self.schema, "description": description}, self.read)


def expected(what: str, node: Node) -> SpecError:
    if isinstance(node, Scalar):
        found = quoted(node.text) if node.text else "nothing"
    else:
        found = "a list" if isinstance(node, Items) else "a mapping"
    return node.mistake(f"expected {what}, found {found}")


def text_of(node: Node, what: str = "text") -> str:
    """A scalar as it was written, so that `nan` and `1.10` can be names."""
    if not isinstance(node, Scalar) or not node.text.strip() or "\0" in node.text:
        raise expected(what, node)
    return node.text.strip()


def items_of(node: Node) -> list[Node]:
    """One value stands for a list of one."""
    return node.items if isinstance(node, Items) else [node]


def source_of(node: Node, what: str) -> str:
    """The text of an expression, in which YAML may have read a list."""
    if isinstance(node, Items):
        return f"[{', '.join(source_of(item, what) for item in node.items)}]"
    return text_of(node, what)


def filled(nodes: list[Node], owner: Node) -> list[Node]:
    if not nodes:
        raise owner.mistake("the list is empty, so there would be no case")
    return nodes


def entries_of(node: Node, what: str = "a mapping") -> Entries:
    if not isinstance(node, Entries):
        raise expected(what, node)
    return node


def identifier(node: Node) -> str:
    name = text_of(node, "a name")
    if not name.isidentifier() or keyword.iskeyword(name):
        raise node.mistake(f"{quoted(name)} cannot be a name: it must be a Python identifier, and no keyword")
    return name


def literal(node: Node) -> Any:
    """A value as a kernel will get it."""
    if isinstance(node, Items):
        return [literal(item) for item in node.items]
    if isinstance(node, Entries):
        return {name: literal(value) for name, value in node.values.items()}
    assert isinstance(node, Scalar)
    if node.text.startswith("torch.") and (name := canonical(node.text)):
        return DType(name)
    if node.plain and node.text.startswith("("):
        with suppress(SpecError):  # text, such as the pattern `(b h) n -> b h n`
            if (items := tuple_items(node)) is not None:
                return tuple(map(literal, items))
    return node.value


def tuple_items(node: Scalar) -> list[Node] | None:
    """The items of text such as `(512, 256)`."""
    source = expression(" ".join(node.text.splitlines()), node.place).source
    if not isinstance(parsed := tree(source), ast.Tuple | ast.List):
        return None
    line = f"({source}".encode()  # as `tree` parses it; columns count bytes
    return [
        node.with_text(item.value, plain=False)
        if isinstance(item, ast.Constant) and isinstance(item.value, str)
        else node.with_text(line[item.col_offset : item.end_col_offset].decode())
        for item in parsed.elts
    ]


def code(text: str, place: Place) -> Expr | str:
    """An expression, or a reference with a colon. Whether `a.b` is one depends on the spec's names."""
    return text if ":" in text and is_reference(text) else expression(text, place)


def file_in(reference: object, folder: Path) -> Path | None:
    """The file that `path/file.ext:name` names."""
    match = _IN_FILE.fullmatch(reference) if isinstance(reference, str) else None
    return folder / os.path.expanduser(match[1]) if match else None  # noqa: PTH111 (Path's raises)


def is_file(path: Path, test: Callable[[Path], bool] = Path.is_file) -> bool:
    try:
        return test(path)
    except OSError:  # such as a name that is too long
        return False


def no_file(path: Path) -> str:
    beside = [other.name for other in path.parent.glob("*")] if is_file(path.parent, Path.is_dir) else []
    near = nearest(path.name, (name for name in beside if name.endswith(path.suffix)))
    return f"there is no file {str(path)!r}" + (f"; did you mean {near!r}?" if near else "")


def number_of(node: Node) -> float | None:
    """Quotes are forgiven where only a number makes sense."""
    value = typed(node.text.strip()) if isinstance(node, Scalar) else None
    return value if type(value) in (int, float) else None


def number() -> Rule:
    def read(node: Node) -> float:
        value = number_of(node)
        if value is None or not 0 <= value < math.inf:
            raise expected("a number, 0 or more", node)
        return float(value)

    return Rule({"type": "number", "minimum": 0}, read)


def duration() -> Rule:
    def read(node: Node) -> float:
        if not isinstance(node, Scalar) or (seconds := durations.seconds(str(typed(node.text.strip())))) is None:
            raise expected(durations.EXPECTED, node)
        return seconds

    return Rule({"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": "[0-9] *[a-zA-Z]*$"}, read)


def choice(what: str, *names: str) -> Rule:
    spellings = {name.replace("-", "_"): name for name in names}

    def read(node: Node) -> str:
        word = text_of(node, f"one of {', '.join(names)}")
        if (name := spellings.get(word.lower().replace("-", "_"))) is None:
            raise node.mistake(unknown(what, word, names))
        return name

    return Rule({"enum": list(names)}, read)


def suggested(*names: str) -> Schema:
    """Text for which an editor offers `names`, though other spellings are right too."""
    return {"anyOf": [{"enum": list(names)}, {"type": "string"}]}


def dtype(*others: str) -> Rule:
    def read(node: Node) -> str:
        word = text_of(node, "a dtype")
        name = word.lower() if word.lower() in others else canonical(word)
        if name is None:
            raise node.mistake(unknown("dtype", word, [*ITEMSIZE, *ALIASES, *others]))
        return name

    return Rule(suggested(*others, *ITEMSIZE), read)


def no_list(node: Scalar) -> SpecError:
    return node.mistake(f"{quoted(node.text)} is one value; write several as a list, in [ ]")


def listed(rule: Rule, *, empty: bool = True) -> Rule:
    def read(node: Node) -> tuple[Any, ...]:
        if isinstance(node, Scalar) and "," in node.text:
            raise no_list(node)
        return tuple(each(rule.read, items_of(node) if empty else filled(items_of(node), node)))

    return Rule({"anyOf": [{"type": "array", "items": rule.schema}, rule.schema]}, read)


def pair(rule: Rule, what: str) -> Rule:
    def read(node: Node) -> tuple[Any, ...]:
        items = tuple_items(node) if isinstance(node, Scalar) and node.text else items_of(node)
        if items is None or len(items) != 2:
            raise node.mistake(f"expected two values, as in {what}")
        return tuple(each(rule.read, items))

    return Rule({"type": "array", "items": rule.schema, "minItems": 2, "maxItems": 2}, read)


def nullable(rule: Rule) -> Rule:
    """`null` reads as None."""
    about = {key: value for key, value in rule.schema.items() if key == "description"}
    rest = {key: value for key, value in rule.schema.items() if key != "description"}
    return Rule({**about, "anyOf": [rest, {"type": "null"}]}, lambda node: None if is_null(node) else rule.read(node))


def either(scalar: Rule, mapping: Rule) -> Rule:
    """`mapping` reads a mapping, and `scalar` anything else."""
    schema = {"anyOf": [scalar.schema, mapping.schema]}
    return Rule(schema, lambda node: (mapping if isinstance(node, Entries) else scalar).read(node))


def unknown_key(node: Entries, name: str, known: Mapping[str, Any]) -> SpecError:
    message = unknown("key", name, known)
    if ":" in name:
        message = f"unknown key {quoted(name)}; YAML needs a space after the colon"
    elif is_blank(node.values[name]) and name != next(iter(node.keys)):
        message = f"unknown key {quoted(name)}; if YAML cut the value before it at a comma, put that value in quotes"
    return node.keys[name].mistake(message)


def record(
    fields: Mapping[str, Rule], *, required: tuple[str, ...] = (), spelling: Callable[[str], str | None] = str
) -> Rule:
    """A mapping with fixed keys, which `spelling` may map others to. Reads as a dict of those that were given."""

    def read(node: Node) -> dict[str, Any]:
        entries = entries_of(node, f"a mapping with keys from {', '.join(fields)}")
        given: dict[str, Any] = {}

        def field(text: str) -> None:
            name = spelling(text) or text
            if name not in fields:
                raise unknown_key(entries, text, fields)
            if name in given:
                raise entries.keys[text].mistake(f"repeated key {name!r}, in another spelling")
            given[name] = fields[name].read(entries.values[text])

        each(field, entries.values)
        if missing := [name for name in required if name not in given]:
            raise node.mistake(f"`{missing[0]}` is missing")
        return given

    properties = {name: rule.schema for name, rule in fields.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Rule({**schema, "required": list(required)} if required else schema, read)


def named(rule: Rule, key: Callable[[Node], str] = text_of) -> Rule:
    """A mapping whose keys the user chooses."""

    def read(node: Node) -> dict[str, Any]:
        entries = entries_of(node)
        found: dict[str, Any] = {}

        def entry(text: str) -> None:
            name = key(entries.keys[text])
            if name in found:
                raise entries.keys[text].mistake(f"repeated key {name!r}, in another spelling")
            found[name] = rule.read(entries.values[text])

        each(entry, entries.values)
        return found

    return Rule({"type": "object", "additionalProperties": rule.schema}, read)


def _flag(node: Node) -> bool:
    value = typed(node.text) if isinstance(node, Scalar) else None
    if not isinstance(value, bool):
        raise expected("true or false", node)
    return value


def _expression(node: Node, *, static: bool) -> Expr:
    source = text_of(node, "an expression")
    return expression(str(value) if isinstance(value := typed(source), bool) else source, node.place, static=static)


def as_condition(condition: Expr) -> Expr:
    if isinstance(tree(condition.source), ast.Tuple):  # which would always be true
        raise mistake(condition.place, "join conditions with `and` or `or`, not with a comma")
    return condition


TEXT = Rule({"type": ["string", "number"]}, text_of)
FLAG = Rule({"type": "boolean"}, _flag)
STATIC = Rule({"type": ["string", "boolean"]}, lambda node: as_condition(_expression(node, static=True)))
RUNTIME = Rule({"type": "string"}, lambda node: _expression(node, static=False))
