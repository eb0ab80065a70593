"""A pass on empty tensors, or on an input that must be rejected, must not stand for a kernel that never computed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping

from opspec.verdict import Result

REASON = "it passes, but computes nothing, and no case with data could be judged for this kernel and dtype"


def has_data(variant: str, shapes: Mapping[str, tuple[int, ...]]) -> bool:
    return "empty" not in variant.split("+") and not all(0 in shape for shape in shapes.values())


def is_judged(result: Result) -> bool:
    return result.status not in ("skip", "error") and result.code != "no_data"


def without_empty_passes(results: Iterable[Result]) -> Iterator[Result]:
    """The same results. Those with the code `no_data` are skips if cases with data were tried and none was judged.

    They are decided anew when shards are merged, since another shard may have judged one.
    """
    held: defaultdict[Hashable, list[Result]] = defaultdict(list)
    judged: set[Hashable] = set()
    unjudged: set[Hashable] = set()
    for result in results:
        key: Hashable = result.source, result.op, result.kernel, result.dtype
        if result.code == "no_data" and result.status in ("pass", "skip"):
            held[key].append(result._replace(status="pass", message=""))
        else:
            yield result
            if is_judged(result):
                judged.add(key)
            elif result.code not in ("not_run", "no_data") and has_data(result.variant, result.shapes):
                unjudged.add(key)
        if key in held and key in judged:
            yield from held.pop(key)
    for key, passes in held.items():
        yield from (each._replace(status="skip", message=REASON) if key in unjudged else each for each in passes)
