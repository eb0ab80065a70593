"""The language of `random`."""

from __future__ import annotations

from opspec.spec.schema.rules import FLAG, Rule, either, expected, number_of, record
from opspec.spec.yaml_nodes import Node

FEWEST_CALLS, MOST_CALLS = 48, 100_000  # with fewer, no difference at all would be beyond chance


def _calls(node: Node) -> int:
    count = number_of(node)
    if count is None or not FEWEST_CALLS <= count <= MOST_CALLS or count % 1:
        raise expected(f"a whole number from {FEWEST_CALLS} to {MOST_CALLS:,}", node)
    return int(count)


_CALLS = Rule({"type": "integer", "minimum": FEWEST_CALLS, "maximum": MOST_CALLS}, _calls)
RANDOM = either(
    FLAG.then(lambda random, node: {"random": random}),
    record({"calls": _CALLS.about("Of the kernel, for each sample")}).then(
        lambda given, node: {"random": True, **given}
    ),
)
