"""The language of `inputs`, `outputs` and `tolerance`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from opspec import dtypes
from opspec.spec.errors import Place, each
from opspec.spec.expression import Expr, expression
from opspec.spec.op import Tolerance, Tolerances, ValueSource
from opspec.spec.schema import rules, structures
from opspec.spec.schema.axes import SHAPE
from opspec.spec.schema.rules import FLAG, RUNTIME, TEXT, Rule, choice, either, nullable, number, pair, record
from opspec.spec.yaml_nodes import Entries, Items, Node, Scalar, is_blank, is_null

AUTO: Tolerances = {"default": Tolerance()}


class Declared(NamedTuple):
    """An input or output as one document wrote it. None removes it, or one of its settings."""

    settings: dict[str, Any] | None
    place: Place

    @property
    def needs_shape(self) -> bool:
        """Whether only a row of `shapes` can say how large this input is."""
        settings = self.settings or {}
        return not self.has_shape and not ("values" in settings and settings["values"].form in ("python", "file"))

    @property
    def has_shape(self) -> bool:
        return "shape" in (self.settings or {}) or structures.has_own_shape(self.settings or {})

    def over(self, below: Declared | None) -> Declared:
        """With the settings that it inherits."""
        own = self.settings or {}
        settings = {**structures.inherited((below and below.settings) or {}, own), **own}
        return self._replace(settings={key: value for key, value in settings.items() if value is not None})


class Declarations(NamedTuple):
    tensors: dict[str, Declared]
    ordered: bool  # written as a list of names


def _form(node: Node) -> Any:
    if isinstance(node, Scalar) and rules.number_of(node) is not None:
        raise node.mistake(f"say which limit this is, as in {{rtol: {node.text}, atol: {node.text}}}")
    return _FORM_NAME.read(node)


_FORM_NAME = choice("tolerance", "auto", "exact", "torch", "ascend")
_FORM = Rule(_FORM_NAME.schema, _form)


def _share(low: float, high: float, usual: float) -> Rule:
    """Past these limits a wrong output would pass. Most such values mean the opposite share, as 0.999 for 0.001."""

    def check(value: float, node: Node) -> float:
        if not low <= value < high:
            raise rules.expected(f"a number from {low} to under {high}, such as {usual}", node)
        return value

    return Rule({"type": "number", "minimum": low, "exclusiveMaximum": high}, number().then(check).read)


def _compute(name: str, node: Node) -> str | None:
    """A sum in integers does not round, so it is granted nothing."""
    return "tfloat32" if name in ("tf32", "tfloat32") else name if dtypes.is_inexact(name) else None


_LIMITS = {
    "rtol": number().about("Passes when abs(out - golden) <= atol + rtol * abs(golden)"),
    "atol": number(),
    "ulp": number().about("Passes within this many units in the last place"),
    "torch_error": number().about("Passes within this many times the golden's own worst error at the case's dtypes"),
    "rms": _share(0, 1, 0.005).about("Passes when the RMS of the error is at most this share of the golden's"),
    "cosine": _share(0.5, 1, 0.999).about("Passes when the cosine similarity to the golden is at least this"),
}
_SETTINGS = {
    "compute": rules.dtype("tfloat32", "tf32").then(_compute).about("The precision that the kernel admits to inside"),
    "subnormals": choice("setting", "flush", "exact").about(
        "Whether a flush to zero passes; by default, in all but float16"
    ),
    "may_miss": _share(0, 0.5, 0.001).about("The share of the elements that may lie outside the tolerance"),
    "signed_zero": FLAG.about("true: -0.0 does not match 0.0"),
}


def _with_form(given: dict[str, Any], node: Node) -> dict[str, Any]:
    named = [key for key in _LIMITS if key in given]
    forms = {"close" if key in ("rtol", "atol") else key for key in named}
    if len(forms) > 1:
        raise node.mistake(f"give either `{named[-1]}` or `{named[0]}`: they are different forms")
    limits = {"limit" if key in forms else key: value for key, value in given.items()}
    return {**limits, "form": forms.pop()} if forms else given


_EXPLICIT = record({**_LIMITS, **_SETTINGS}).then(_with_form)
_ONE_TOLERANCE = either(_FORM.then(lambda form, node: {"form": form}), _EXPLICIT)
_BY_DTYPE = ("default", *dtypes.GROUPS, *dtypes.ITEMSIZE)
_TABLE = record({**_LIMITS, **_SETTINGS, **dict.fromkeys(_BY_DTYPE, _ONE_TOLERANCE)}, spelling=dtypes.canonical)


def _tolerances(given: dict[str, Any], node: Node) -> Tolerances:
    shared = Tolerance(**{key: given[key] for key in _SETTINGS if key in given})
    if limits := {key: given[key] for key in _LIMITS if key in given}:
        if "default" in given:
            raise node.mistake(f"`{next(iter(limits))}` beside `default` would never apply; move it inside")
        given["default"] = _with_form(limits, node)
    table = {"default": shared}
    for key in _BY_DTYPE:  # groups first, so that a single dtype wins
        if key in given:
            table.update(dict.fromkeys(dtypes.GROUPS.get(key, (key,)), replace(shared, **given[key])))
    return table


TOLERANCE = either(_FORM.then(lambda form, node: {"default": Tolerance(form)}), _TABLE.then(_tolerances)).about(
    "auto, exact, torch, ascend, {rtol, atol}, {ulp}, {torch_error}, {rms}, {cosine}, or one of those for each dtype"
)


def _amount(node: Node) -> float | Expr:
    if isinstance(node, Scalar) and isinstance(node.value, bool):
        return node.value
    if is_null(node) or not isinstance(node, Scalar):
        raise rules.expected("a number or an expression", node)
    value = rules.number_of(node)
    return RUNTIME.read(node) if value is None else value


def _ordered(limits: tuple[Any, ...], node: Node) -> tuple[Any, ...]:
    low, high = limits
    if not (isinstance(low, Expr) or isinstance(high, Expr) or low <= high):
        raise node.mistake(f"expected [low, high], and {low} is not at or below {high}")
    return limits


def _spread(moments: tuple[Any, ...], node: Node) -> tuple[Any, ...]:
    if not (isinstance(moments[1], Expr) or moments[1] >= 0):
        raise node.mistake("the standard deviation must be 0 or more")
    return moments


def _existing(name: str, node: Node) -> tuple[str]:
    path = node.place.folder / Path(name)
    if not rules.is_file(path):
        raise node.mistake(rules.no_file(path))
    return (str(path),)


def _code(text: str, node: Node) -> tuple[Expr | str]:
    if (file := rules.file_in(text, node.place.folder)) and not rules.is_file(file):
        raise node.mistake(rules.no_file(file))
    return (rules.code(text, node.place),)


def _repeated(node: Node) -> list[Any]:
    if not isinstance(node, Items):
        return [_amount(node)]
    if not node.items:
        raise node.mistake("the list of values is empty")
    return [value for values in each(_repeated, node.items) for value in values]


def _one_source(given: dict[str, Any], node: Node) -> ValueSource:
    if len(given) != 1:
        raise node.mistake("give exactly one of normal, uniform, file and python")
    ((form, data),) = given.items()
    return ValueSource(form, data, node.place.folder)  # type: ignore[arg-type]


_AMOUNT = Rule({"type": ["number", "string", "boolean"]}, _amount)
_RANGE = pair(_AMOUNT, "[low, high]").then(_ordered)
_LITERAL = Rule({"type": ["number", "string", "boolean", "array"]}, _repeated)
_SOURCES = {
    "normal": pair(_AMOUNT, "[mean, std]").then(_spread).about("[mean, std]"),
    "uniform": _RANGE.about("[low, high]"),
    "file": TEXT.then(_existing).about("A .npy file"),
    "python": TEXT.then(_code).about("An expression or reference"),
}
_VALUES = either(_LITERAL.then(lambda items, node: {"repeat": tuple(items)}), record(_SOURCES)).then(_one_source)
_INPUT = {
    "shape": SHAPE.about("Sizes, symbols or expressions"),
    "dtype": rules.dtype().about("Instead of the case's dtype"),
    "values": _VALUES.about("What the base case holds"),
    "domain": _RANGE.about("Inclusive limits that bind every variant"),
    "nonzero": FLAG.about("Never zero, in any variant"),
    "vary": structures.flag_or("row").about("false: keeps its values in all variants; row: they change one row"),
    "scratch": FLAG.about("true: the kernel may overwrite it"),
    "grad": FLAG.about("false: gets no gradient"),
    "strides": structures.LISTED.then(lambda text, node: expression(text, node.place)).about(
        "Its strides, at the shapes that the spec has"
    ),
    **structures.SETTINGS,
}


def _checks(node: Node) -> tuple[Expr, ...]:
    if isinstance(node, Scalar) and node.value is True:
        return ()
    if (isinstance(node, Scalar) and node.value is False) or not rules.items_of(node):
        raise node.mistake("expected one or more expressions, or `true` to ignore the output")
    return tuple(each(RUNTIME.read, rules.items_of(node)))


_OUTPUT = {
    "shape": SHAPE.about("Needed only where no golden gives it"),
    "dtype": rules.dtype(),
    "tolerance": TOLERANCE,
    "check": Rule({"type": ["string", "array", "boolean"], "items": {"type": "string"}}, _checks).about(
        "Expressions that replace the comparison; true ignores the output"
    ),
    "compare": FLAG.about("true: compared with the golden's as well as checked"),
    "defined": RUNTIME.about("A mask of the elements that the kernel owes; the others may hold anything"),
    "stands_for": RUNTIME.about("The values of a quantised output, as in q * scale; those are judged instead"),
    "random": FLAG.about("true: the same as the spec's own `random: true`"),
}


def _declarations(settings: dict[str, Rule], *, gradients: bool) -> Rule:
    one = record({name: nullable(rule) for name, rule in settings.items()})

    def name_of(node: Node) -> str:
        text = rules.text_of(node, "a name")
        dotted = all(part.isalnum() or part.isidentifier() for part in text.split("."))
        return text if gradients and text.endswith(".grad") and dotted else rules.identifier(node)

    def declared(key: Node, value: Node | None) -> tuple[str, Declared, Node]:
        given = {} if value is None or is_blank(value) else None if is_null(value) else one.read(value)
        return name_of(key), Declared(given, key.place), key

    def read(node: Node) -> Declarations:
        pairs: list[tuple[Node, Node | None]] = []
        for item in rules.items_of(node):
            if isinstance(item, Entries):
                pairs += zip(item.keys.values(), item.values.values(), strict=True)
            else:
                pairs.append((item, None))
        tensors: dict[str, Declared] = {}
        for name, tensor, key in each(lambda entry: declared(*entry), pairs):
            if tensors.setdefault(name, tensor) is not tensor:
                raise key.mistake(f"{name!r} is named twice")
        return Declarations(tensors, not isinstance(node, Entries))

    by_name = {"type": "object", "additionalProperties": nullable(one).schema}
    return Rule({"anyOf": [by_name, {"type": ["string", "array"], "items": {"type": ["string", "object"]}}]}, read)


INPUTS = _declarations(_INPUT, gradients=False)
OUTPUTS = _declarations(_OUTPUT, gradients=True)
