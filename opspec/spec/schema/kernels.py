"""The language of `kernel`, `kernels` and `golden`, and of the keys that a kernel shares with its spec."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from opspec import dtypes
from opspec.backends.command import FIELD
from opspec.backends.native import words
from opspec.backends.protocol import Backend, Form
from opspec.backends.registry import backends
from opspec.spec import variants
from opspec.spec.errors import Place, Problems, mistake, quoted, unknown
from opspec.spec.expression import Expr, expression
from opspec.spec.schema import rules
from opspec.spec.schema.axes import SETTINGS
from opspec.spec.schema.backend_options import from_schema
from opspec.spec.schema.rules import FLAG, STATIC, TEXT, Rule, either, listed, named, nullable, record
from opspec.spec.schema.tensors import TOLERANCE
from opspec.spec.spec import CaseRule
from opspec.spec.yaml_nodes import Entries, Items, Node, Scalar
from opspec.variants.properties import PROPERTIES
from opspec.verdict import ERROR_KINDS, FAIL_KINDS

_ARGUMENT_LISTS = ("grid", "block", "shared", "init")  # options of forms that are written like `args`


class ParsedKernel(NamedTuple):
    """A kernel or golden as one document wrote it."""

    form: Form
    place: Place
    code: Expr | None = None  # if the target may be an expression
    lists: Mapping[str, Expr] = {}  # `args` and the like
    overrides: Mapping[str, Any] = {}  # the keys that it shares with the spec, and `promote`
    places: Mapping[str, Place] = {}  # of those

    @property
    def file(self) -> Path | None:
        return rules.file_in(self.form.target, self.form.folder)


def _variant(word: str, node: Node) -> str:
    try:
        variants.named(word)
    except ValueError as error:
        raise node.mistake(str(error)) from None
    return word.lower().replace(" ", "")


def _dtype_rows(rows: tuple[Any, ...], node: Node) -> tuple[Any, ...]:
    return tuple(one for row in rows for one in (dtypes.GROUPS.get(row, (row,)) if isinstance(row, str) else (row,)))


def _conditions(**more: Rule) -> Rule:
    fields = {"when": STATIC.about("An expression; without it, every case"), "reason": TEXT, **more}
    return listed(record(fields, required=("reason",)).then(lambda given, node: CaseRule(**given)))


SHARED = {
    "dtypes": listed(either(rules.dtype(*dtypes.GROUPS), named(rules.dtype())), empty=False)
    .then(_dtype_rows)
    .about("Axis: dtypes, groups of them, or rows that give tensors their own"),
    "config": SETTINGS.about("Axis: tiling and launch settings, for the kernel alone"),
    "variants": listed(Rule(rules.suggested(*variants.WORDS), rules.text_of).then(_variant)).about(
        "Run besides the base case: names, groups, all, or combinations with +"
    ),
    "properties": listed(rules.choice("property", *PROPERTIES)).about("Promises to check, in cases of their own"),
    "tolerance": TOLERANCE,
    "requires": listed(TEXT).about("Modules, devices or programs; a missing one skips the cases"),
    "skip": _conditions().about("Cases that are not run"),
    "xfail": _conditions(kind=rules.choice("kind", *FAIL_KINDS, *ERROR_KINDS)).about("Cases that must fail"),
}
_GOLDEN_ONLY = {"promote": FLAG.about("false: never run the golden in float64"), "requires": SHARED["requires"]}


def _argument_list(node: Node) -> Expr:
    empty = isinstance(node, Scalar) and not node.plain and not node.text
    items = [] if empty else rules.items_of(node)
    return expression(", ".join(rules.source_of(item, "an expression") for item in items), node.place, arguments=True)


def _target(node: Node) -> Any:
    """Words stay as they were written: `010` in a command is not ten."""
    if isinstance(node, Items):
        return [item.text if isinstance(item, Scalar) else rules.literal(item) for item in node.items]
    return rules.text_of(node)


_ARGS = Rule({"type": ["string", "array"]}, _argument_list).about("A Python argument list, or a list of its items")


def _checked(parsed: ParsedKernel, places: Mapping[str, Place]) -> ParsedKernel:
    form, problems = parsed.form, Problems()
    for key, message in backends()[form.backend].problems(form).items():
        problems.add(places.get(key, parsed.place), message)
    # A library may be built only on the machines where `requires` lets the kernel run.
    if (file := parsed.file) and not {".so", ".dylib"} & set(file.suffixes) and not rules.is_file(file):
        problems.add(parsed.place, rules.no_file(file))
    problems.check()
    if form.backend == "command":
        fields = [field for word in words(form.target) for field in FIELD.findall(word) if field]
        return parsed._replace(lists={"command": expression(", ".join(fields), parsed.place, arguments=True)})
    if form.backend != "python":
        return parsed
    code = rules.code(form.target, parsed.place)
    return parsed._replace(code=code if isinstance(code, Expr) else None)


def bare(text: str, place: Place, folder: Path) -> ParsedKernel:
    """A string in place of a long form."""
    parsed = ParsedKernel(Form("python", text, folder), place)
    if (file := parsed.file) and file.suffix != ".py":
        raise mistake(place, f"{quoted(text)} is not Python; use a long form, such as {{c: {text}, args: ...}}")
    if text.endswith(".py"):
        raise mistake(place, f"name the function too, as in {text}:name")
    return _checked(parsed, {})


def _long_form(backend: Backend, extras: Mapping[str, Rule]) -> Rule:
    options = {name: from_schema(name, schema) for name, schema in backend.options.items()}
    target = Rule({"type": ["string", "array"]}, _target)
    shared = {name: nullable(rule) for name, rule in extras.items()}
    keys = record({backend.name: target, "args": _ARGS, **options, **shared}, required=(backend.name,))

    def parsed(given: dict[str, Any], node: Node) -> ParsedKernel:
        assert isinstance(node, Entries)
        lists = {name: _argument_list(node.values[name]) for name in ("args", *_ARGUMENT_LISTS) if name in given}
        args = lists["args"].source if "args" in lists else None
        places = {name: value.place for name, value in node.values.items()}
        place = places[backend.name]
        form = Form(backend.name, given[backend.name], place.folder, args, {k: given[k] for k in options if k in given})
        overrides = {name: given[name] for name in extras if given.get(name) is not None}
        return _checked(ParsedKernel(form, place, None, lists, overrides, places), places)

    return keys.then(parsed)


@cache
def form_rule(*, golden: bool) -> Rule:
    forms = {name: _long_form(backend, _GOLDEN_ONLY if golden else SHARED) for name, backend in backends().items()}

    def read(node: Node) -> Any:
        if not isinstance(node, Entries):
            what = "a reference such as file.py:name, an expression or a long form"
            return bare(rules.text_of(node, what), node.place, node.place.folder)
        found = [name for name in node.values if name in forms]
        if len(found) > 1:
            raise node.keys[found[1]].mistake(f"a kernel has one form, and this has `{found[0]}` and `{found[1]}`")
        if not found:
            first = next(iter(node.keys), "")
            raise node.mistake(unknown("form", first, forms) if first else f"name a form: {', '.join(forms)}")
        return forms[found[0]].read(node)

    return Rule({"anyOf": [{"type": "string"}, *(rule.schema for rule in forms.values())]}, read)
