"""From one op's recorded calls to its spec. Calls that differ in more than a row can say become suites."""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opspec.dtypes import is_inexact
from opspec.record.log import Call, tensors_of
from opspec.spec.catalog_calls import CatalogCall
from opspec.spec.op import Input
from opspec.spec.spec import Spec
from opspec.spec.variants import GROUPS

Keys = dict[str, Any]


def _is_symbol(value: Any) -> bool:
    """Other values go into the input's own setting, since a row would take some texts for expressions."""
    return all(map(_is_symbol, value)) if isinstance(value, list) else type(value) in (int, float)


def _symbol(name: str, what: str = "") -> str:
    name = name.strip("_")
    return f"{name.upper()}_{what or 'VALUE'}" if what or name == name.upper() else name.upper()


def _source(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_source, value))}]"
    return value if isinstance(value, str) and value.startswith("torch.") else repr(value)


def _flat(call: Call) -> dict[str, Keys]:
    """A list's tensors are inputs that are made and not passed."""
    inputs: dict[str, Keys] = {}
    for name, each in call["inputs"].items():
        items = {f"_{name}{at}": t for at, t in enumerate(each.get("list", ()))}
        inputs |= {**items, name: {"python": f"[{', '.join(items)}]"} if items else each}
    return inputs


def _form(call: Call) -> str:
    """What the rows of one suite have in common."""
    inputs = {
        name: (each["dtype"], each.get("file")) if "shape" in each else _is_symbol(each.get("value")) or each
        for name, each in _flat(call).items()
    }
    return repr((call["call"], call.get("extends"), inputs, [*call["attrs"]], call["writes"], call["results"]))


class _Suite:
    def __init__(self, calls: Sequence[Call], parent: Spec | None, known: CatalogCall | None, folder: Path) -> None:
        self.calls, self.first, self.parent, self.folder = calls, calls[0], parent, folder
        self.inherited = {each.name: each for each in parent.op.inputs} if parent else {}
        self.flat = [*map(_flat, calls)]
        self.rows: list[Keys] = [{} for _ in calls]
        attrs = self.first["attrs"].keys()
        self.has_attrs = known is not None and attrs >= {*known.attrs}
        self.same_call = known is not None and attrs == {*known.attrs} and (*self.first["inputs"],) == (*known.inputs,)
        dtypes = [t["dtype"] for t in tensors_of(self.first)]
        self.dtype = next(filter(is_inexact, dtypes), dtypes[0])

    def _column(self, key: str, values: Sequence[Any]) -> str:
        for row, value in zip(self.rows, values, strict=True):
            row[key] = value
        return key

    def _input(self, name: str) -> Keys:
        seen, old = [each[name] for each in self.flat], self.inherited.get(name, Input(name))
        first = seen[0]
        if "shape" not in first:
            if "python" in first:
                return {"values": first, "vary": False}
            values = [each["value"] for each in seen]
            source = self._column(_symbol(name), values) if _is_symbol(values[0]) else _source(values[0])
            own = {"shape": [], "values": {"python": source}, "vary": False, "grad": False}
            return {**own, "domain": None} if old.domain else own
        self._column(name, [each["shape"] for each in seen])
        own = {} if old.shape is None else {"shape": None}
        if first["dtype"] != (old.dtype or self.dtype):
            own["dtype"] = first["dtype"]
        if any(each["strides"] for each in seen):
            own["strides"] = self._column(_symbol(name, "STRIDES"), [each["strides"] for each in seen])
        return own | self._values(name, seen, old)

    def _values(self, name: str, seen: Sequence[Keys], old: Input) -> Keys:
        first, own = seen[0], dict[str, Any]()
        floating, sized = is_inexact(first["dtype"]), any(isinstance(limit, str) for limit in old.domain or ())
        if "file" in first:
            own = {"values": {"file": first["file"]}, **({"domain": None} if old.domain else {})}
            return own if floating else {**own, "vary": False}
        if old.values and old.values.form == "python":  # written for the catalog's own ranks, dtypes and attrs
            ranks = old.shape is None or all(len(each["shape"]) == len(old.shape) for each in seen)
            if not (ranks and (self.has_attrs and not old.dtype if floating else self.same_call)):
                own["values"] = None
        if "range" in first and (sized or not self.parent):
            lows, highs = zip(*(each["range"] for each in seen), strict=True)
            lows = tuple(min(low, 0) for low in lows) if sized else lows  # the catalog's are indices and counts
            low = lows[0] if len({*lows}) == 1 else self._column(_symbol(name, "MIN"), lows)
            own["domain"] = [low, self._column(_symbol(name, "MAX"), highs)]
        elif sized:
            own["domain"] = None
        elif not self.parent and all(each.get("positive") for each in seen):
            own["values"] = {"uniform": [0.01, 1]}
        return own

    def _reference(self) -> str:
        place, colon, name = self.first["call"].rpartition(":")
        return f"{os.path.relpath(place, self.folder.resolve()) if place.endswith('.py') else place}{colon}{name}"

    def _outputs(self) -> Keys:
        writes, results = self.first["writes"], self.first["results"]
        declared = self.parent.op.outputs if self.parent else ()
        if writes:
            return {"outputs": [*(f"result{at}" for at in range(results)), *writes]}
        if declared and len(declared) != results:
            return {"outputs": None}
        # The catalog's checks accept any of several tied places, and are written for the last axis.
        if self.same_call and all(call["attrs"].get("dim", -1) == -1 for call in self.calls):
            return {}
        ignored = {each.name: {"check": True} for each in declared if each.check}
        return {"outputs": ignored} if ignored else {}

    def keys(self) -> Keys:
        first, parent, reference = self.first, self.parent, self._reference()
        keys: Keys = {}
        if not parent:
            keys["golden"] = {"python": reference, "promote": False} if first["own"] else reference
        elif not first["own"] and (first["writes"] or not self.same_call):
            keys["golden"] = reference
        keys["kernel"] = {"python": reference, "args": first["args"]} if first.get("args") else reference
        if parent and parent.op.golden and "golden" not in keys and not first["own"]:
            keys["kernel"] = parent.op.golden.target  # which avoids torch's own op where that is wrong
        inputs = {name: self._input(name) for name in self.flat[0]}
        if inputs := {name: own for name, own in inputs.items() if own or name not in self.inherited}:
            keys["inputs"] = inputs
        keys |= self._outputs()
        if first["attrs"] or (parent and parent.attrs.names):
            keys["attrs"] = [first["attrs"]] if first["attrs"] else None
        for row, call in zip(self.rows, self.calls, strict=True):
            row.update(
                (name, value) for name, value in call["attrs"].items() if repr(value) != repr(first["attrs"][name])
            )
        keys |= {"shapes": self.rows, "dtypes": [self.dtype], **({"where": None} if parent and parent.where else {})}
        # Other shapes and strides than those that were seen may be outside what the program asks of a kernel.
        words = parent.variants if parent else ("values",)
        variants = ["values"] if {"all", "values"} & {*words} else [each for each in words if each in GROUPS["values"]]
        tied = parent is not None and any(each.check for each in parent.op.outputs)
        return keys | {"variants": variants + ["grad"] * (any(call["grad"] for call in self.calls) and not tied)}


def spec_of(calls: Sequence[Call], parents: Mapping[str, Spec], known: Mapping[str, CatalogCall], folder: Path) -> Keys:
    """The calls all extend one catalog op, or none. `folder` is where the spec will lie."""
    forms = defaultdict(list)
    for call in sorted(calls, key=lambda call: sum(math.prod(t["shape"]) for t in tensors_of(call))):
        forms[_form(call)].append(call)
    extends = calls[0].get("extends") or ""
    head = {"op": calls[0]["op"], **({"extends": extends} if extends else {})}
    suites, named = {}, Counter[str]()
    for alike in forms.values():
        suite = _Suite(alike, parents.get(extends), known.get(extends), folder)
        named[suite.dtype] += 1
        suites[suite.dtype + (f"_{named[suite.dtype]}" if named[suite.dtype] > 1 else "")] = suite.keys()
    first, *others = suites.values()
    shared = {key: value for key, value in first.items() if all(each.get(key, ...) == value for each in others)}
    own = {name: {key: value for key, value in keys.items() if key not in shared} for name, keys in suites.items()}
    return {**head, **shared, **({"suites": own} if others else {})}
