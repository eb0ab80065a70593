"""Tensors are guarded in whatever holds them."""

import pytest
import yaml

CODE = """
    import collections, dataclasses, types
    import torch

    Pair = collections.namedtuple("Pair", "w n")
    class Table(dict):
        w = property(lambda self: self["w"])
    class Wrapped(collections.UserDict):
        w = Table.w
    class Row(list):
        w = property(lambda self: self[0])
    @dataclasses.dataclass(frozen=True, slots=True)
    class Frozen:
        w: torch.Tensor
    class Nested:
        def __init__(self, w):
            self.parts = [{"inner": collections.deque([Pair(w, self)])}]
        w = property(lambda self: self.parts[0]["inner"][0].n.parts[0]["inner"][0].w)

    def named_tuple(p): return Pair(p, 3)
    def dict_subclass(p): return Table(w=p)
    def mapping(p): return Wrapped(w=p)
    def list_subclass(p): return Row([p])
    def dataclass(p): return Frozen(p)
    def plain(p): return types.SimpleNamespace(w=torch.nn.Parameter(p))
    def nested(p): return Nested(p)

    def golden(x, p): return p.w.mul_(x)
    def right(x, p): return x * p.w
    def with_context(x, p): return x * p.w, Frozen(x)
    def overwrites(x, p): return p.w.mul_(x).clone()
"""
MAKERS = ("named_tuple", "dict_subclass", "mapping", "list_subclass", "dataclass", "plain", "nested")


def spec(op, maker, kernels, golden="c.py:golden", variants=(), **settings):
    inputs = {"x": {}, "p": {"values": {"python": f"c.py:{maker}"}, **settings}}
    kernels = {name: f"c.py:{name}" for name in kernels}
    return {"op": op, "golden": golden, "inputs": inputs, "shapes": [[5]], "variants": [*variants], "kernels": kernels}


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("c.py", CODE)
    specs = [spec(maker, maker, ["overwrites", "right", "with_context"]) for maker in MAKERS]
    specs.append(spec("scratch", "dataclass", ["overwrites"], scratch=True))
    specs.append(spec("grad", "named_tuple", ["right"], "c.py:right", ["grad"]))
    text = "---\n".join(yaml.safe_dump(each, sort_keys=False) for each in specs)
    return shared_project.run(shared_project.write("a.yaml", text), "-j", 1)


@pytest.mark.parametrize("op", MAKERS)
def test_a_write_is_found_and_the_golden_has_its_own_copy(run, op):
    assert run.kinds(op=op, kernel="overwrites") == {"mutated"}
    assert run.statuses(op=op, kernel="right") == run.statuses(op=op, kernel="with_context") == {"pass"}


def test_scratch_and_grad_reach_into_a_container(run):
    assert run.statuses(op="scratch") == run.statuses(op="grad", variant="grad") == {"pass"}
