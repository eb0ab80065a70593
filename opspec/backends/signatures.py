"""How to hand an op's inputs and attrs to a Python function whose parameters have other names or another order."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import NamedTuple

# These say nothing of an input's role: the first parameter of many an atan2 is `y`.
_BY_POSITION = ("x", "y", "z")
_OF_THE_SHAPES = "normalized_shape"  # a kernel can read it off its tensors, so it may lack the parameter
_SPELLINGS = {
    "dim": ("axis", "dims", "axes"),
    "dims": ("dim", "axes", "axis"),
    "eps": ("epsilon",),
    "weight": ("w", "weights", "gamma"),
    "bias": ("beta",),
    "index": ("indices", "idx"),
    "query": ("q",),
    "key": ("k",),
    "value": ("v",),
    "is_causal": ("causal",),
    "num_groups": ("groups",),
    "min": ("mini", "min_val", "min_value"),
    "max": ("maxi", "max_val", "max_value"),
    _OF_THE_SHAPES: ("shape",),
}


class Fit(NamedTuple):
    args: str  # an argument list, as a spec's `args`
    plain: bool  # inputs by position and attrs by keyword would do the same
    lacks: tuple[str, ...]  # the inputs and attrs for which the function has no parameter
    needs: tuple[str, ...]  # its parameters that have no default, and get nothing
    gets: Mapping[str, str] = {}  # parameter -> its input or attr


def fit(signature: Signature, inputs: Sequence[str], attrs: Sequence[str]) -> Fit:
    kinds = {each.kind for each in signature.parameters.values()}
    variadic = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    parameters = [each for each in signature.parameters.values() if each.kind not in variadic]
    gets = _by_name(parameters, [name for name in (*attrs, *inputs) if name not in _BY_POSITION])
    rest = [name for name in inputs if name not in gets.values()]
    free = [each for each in parameters if each.name not in gets and each.kind is not each.KEYWORD_ONLY]
    free = [each for each in free if each.default is each.empty or each.default is None]
    if _OF_THE_SHAPES in rest and len(free) < len(rest) and Parameter.VAR_POSITIONAL not in kinds:
        rest.remove(_OF_THE_SHAPES)
    gets.update(zip((each.name for each in free), rest, strict=False))
    left = rest[len(free) :] + [name for name in attrs if name not in gets.values()]

    positional: list[str] = []
    for each in parameters:
        if each.name not in gets or each.kind is each.KEYWORD_ONLY:
            break
        positional.append(gets[each.name])
    keywords = {each.name: gets[each.name] for each in parameters[len(positional) :] if each.name in gets}
    if Parameter.VAR_POSITIONAL in kinds:
        positional += (name for name in left if name in inputs)
    if Parameter.VAR_KEYWORD in kinds:
        keywords |= {name: name for name in left if name in attrs}
    by_keyword = {each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY}
    renamed = any(name in attrs and (name != own or own not in by_keyword) for own, name in gets.items())
    return Fit(
        ", ".join([*positional, *(f"{own}={name}" for own, name in keywords.items())]),
        positional[: len(inputs)] == list(inputs) and not renamed,
        tuple(name for name in left if name not in (*positional, *keywords.values())),
        tuple(each.name for each in parameters if each.default is each.empty and each.name not in gets),
        gets,
    )


def _by_name(parameters: Sequence[Parameter], names: Sequence[str]) -> dict[str, str]:
    """Parameter -> what it gets. The same name goes before another spelling."""
    own = {each.name.lower(): each.name for each in parameters}
    gets = {own[name.lower()]: name for name in names if name.lower() in own}
    for name in names:
        for spelling in _SPELLINGS.get(name, ()):
            if spelling in own and own[spelling] not in gets and name not in gets.values():
                gets[own[spelling]] = name
    return gets


def call_text(inputs: Iterable[str], attrs: Iterable[str]) -> str:
    return ", ".join([*inputs, *(f"{name}=..." for name in attrs)])


def where_for(attrs: Iterable[str]) -> str:
    """A rule that keeps to the one value of each attr that a kernel without that parameter computes."""
    return " and ".join(f"{name} == {-1 if name == 'dim' else 'VALUE'}" for name in attrs)


def advice(signature: Signature, inputs: Sequence[str], attrs: Sequence[str]) -> str:
    """For a call that does not bind: both signatures, and what to try."""
    found = fit(signature, inputs, attrs)
    args = ", ".join(filter(None, [found.args, *(f"{name}=VALUE" for name in found.needs)]))
    where = where_for(name for name in found.lacks if name in attrs)
    options = shlex.join(["--args", args, *(["--where", where] if where else [])])
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return (
        f"it takes      ({', '.join(map(str, bare))})\n"
        f"the op gives  ({call_text(inputs, attrs)})\n"
        f"With `opspec check`, try: {options}\n"
        f'In a spec, give the kernel `args: "{args}"`' + (f", and add `where: {where}`." if where else ".")
    )
