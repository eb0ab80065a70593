"""`opspec.assert_matches`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from opspec.execute.case import run_group
from opspec.execute.invocation import IN_OBJECT
from opspec.inputs.generate import seed_of
from opspec.inputs.sample_specs import FIRST
from opspec.inputs.sampler import Sampler
from opspec.job import Settings
from opspec.matching import current
from opspec.matching.arguments import Arguments
from opspec.matching.call import Call
from opspec.matching.derive import spec_of
from opspec.matching.process import InProcess, borrowed
from opspec.plan import matrix
from opspec.plan.case import Workload
from opspec.plan.selection import Selection
from opspec.report import details, text
from opspec.spec import write
from opspec.spec.errors import SpecError
from opspec.spec.load import Text, load_texts
from opspec.spec.variants import named
from opspec.tensors import name_of
from opspec.verdict import BAD, Result, Verdict
from opspec.workers.outcomes import Recorder

__tracebackhide__ = True  # pytest ends a traceback at the caller's line
Argument = str | int  # a parameter's name, or a position
SHOWN = 3  # causes
_FILE = Path(os.devnull, "assert_matches")  # in no folder, since a spec's folder is searched for modules
_MAY_WRITE = "give that input `scratch: true`", "name it in `writes` if it is a result, or else in `scratch`"
_calls = count()


def assert_matches(
    kernel: Callable[..., Any],
    golden: Callable[..., Any],
    args: Tensor | Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    variants: str | Iterable[str] = (),
    tolerance: str | Mapping[Any, Any] = "auto",
    writes: Argument | Iterable[Argument] = (),
    scratch: Argument | Iterable[Argument] = (),
    inputs: Mapping[Argument, Mapping[str, Any]] | None = None,
) -> None:
    """Raise `AssertionError` unless `kernel(*args, **kwargs)` is `golden(*args, **kwargs)` within rounding.

    Both get copies of the tensors, and the kernel's lie in guarded memory. `variants` and `tolerance` are as in a spec.
    `writes` names the arguments that hold results after the call, and `scratch` those that the kernel may spoil.
    `inputs` gives arguments a spec's settings, such as `{"y": {"nonzero": True}}`, for the variants.
    """
    if not (callable(kernel) and callable(golden)):
        raise TypeError("assert_matches takes the kernel and the golden themselves, and then their arguments")
    if not isinstance(args, Tensor | list | tuple):
        raise TypeError(f"args must be a tensor, a tuple or a list, not {type(args).__name__}")
    arguments = Arguments(kernel, golden, [args] if isinstance(args, Tensor) else args, kwargs or {})
    if not arguments.tensors:
        raise TypeError("assert_matches needs a dense tensor among the arguments")
    written = [name for each in _several(writes) for name in arguments.inputs_of(each)]
    settings = {name: dict(own) for each, own in (inputs or {}).items() for name in arguments.inputs_of(each)}
    for name in (name for each in _several(scratch) for name in arguments.inputs_of(each)):
        settings.setdefault(name, {})["scratch"] = True
    wanted = _several(variants)
    results = _run(arguments, wanted, _plain(tolerance), written, settings)
    if complaint := _complaint(_name(kernel), results):
        raise AssertionError(complaint)
    for note in {note for each in results for note in each.notes if note.startswith(IN_OBJECT)}:
        warnings.warn(f"assert_matches: {note}", stacklevel=2)
    for word in wanted:
        labels = {variant.label for variant in named(word)}
        own = [each for each in results if each.variant in labels]
        if not any(each.status == "pass" for each in own):
            why = own[0].message if own else "it does not apply to these arguments"
            warnings.warn(f"assert_matches did not test the variant {word!r}: {why}", stacklevel=2)


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given or ())


def _plain(value: Any) -> Any:
    """With dtypes by name, as a spec has them."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return name_of(value) if isinstance(value, torch.dtype) else value


def _name(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _run(
    arguments: Arguments, variants: list[str], tolerance: Any, writes: list[str], settings: dict[str, Any]
) -> list[Result]:
    given = f"__import__({current.__name__!r}, fromlist=['kept']).kept"
    spec = {"op": "call", "golden": f"{current.__name__}:golden", "kernel": f"{current.__name__}:kernel"}
    spec |= {"tolerance": tolerance, **spec_of(arguments, given, variants, writes, settings)}
    device, recorder = arguments.device, Recorder()
    try:  # the number keeps what a job has learnt of one golden from the next
        specs = load_texts([Text(_FILE, write.document(spec), (str(next(_calls)),))])
        specs = [replace(each, op=replace(each.op, shared_code=current.__name__)) for each in specs]
        groups = list(matrix.groups(specs, Selection(), str(device)))
    except SpecError as error:
        raise ValueError("\n".join(problem.message for problem in error.problems)) from None
    # If the values may vary, the second call of `base` gets new ones, which show a stale cache.
    draws = any(group.workload.values for group in groups)
    with current.holding(Call(arguments, writes)), borrowed(device, arguments.generators):
        for group in groups:
            edit = None if group.workload.values else partial(_given, group.workload, draws)
            verdicts = run_group(group, Settings(str(device)), InProcess(), edit)
            for case, verdict in zip(group.cases, verdicts, strict=True):
                # One call does not say which ranks its kernel takes.
                if verdict.kind == "exception" and group.workload.variant in {"scalar", "broadcast"} - {*variants}:
                    verdict = Verdict("skip", message="the kernel refuses these shapes; name the variant to fail that")
                recorder.record(group.workload, case, verdict)
    return recorder.take()


def _given(workload: Workload, draws: bool, sampler: Sampler, drawn: Tensor) -> Tensor:
    """The caller's tensor, with its strides; its values over and over, at a shape that a variant made."""
    t = current.tensors[sampler.name]
    if draws and workload.variant == "base" and sampler.seed != seed_of(workload.key, Settings.seed, FIRST.number):
        return drawn
    if t.shape == drawn.shape:
        return t.contiguous() if workload.layout else t
    if not t.numel():
        return drawn
    return t.flatten().repeat(-(-drawn.numel() // t.numel()))[: drawn.numel()].view(drawn.shape)


def _complaint(name: str, results: list[Result]) -> str | None:
    bad = [each for each in results if each.status in BAD]
    if not bad:
        base = next(each for each in results if each.variant == "base")
        return None if base.status == "pass" else f"{name} was not judged: {text.inline(base.message)}"
    causes: dict[tuple[str | None, str], Result] = {}
    for each in bad:
        causes.setdefault((each.kind, each.cause), each)
    verb = "fails" if any(each.status == "fail" for each in bad) else "was not judged"
    lines = []
    if len(results) > 1:
        variants = text.listed(list(dict.fromkeys(each.variant for each in bad)))
        lines.append(f"{name} {verb} in {len(bad)} of {len(results)} cases: {variants}")
    for each in list(causes.values())[:SHOWN]:
        shapes = ", ".join(f"{key} {text.value(shape)}" for key, shape in each.shapes.items())
        lead = f"{each.variant}, {shapes}" if len(results) > 1 else f"{name} {verb}"
        message = text.first_line(each.message).replace(*_MAY_WRITE)
        lines.append(text.inline(f"{lead}: {each.kind}: {message}"))
        lines += (f"  {line}" for line in details.details(each, 20))
    return "\n".join(lines)
