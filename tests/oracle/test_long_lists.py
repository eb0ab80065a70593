"""A long list of tensors costs no more runs of the golden than a short one."""

import torch

from opspec.oracle.build import build_oracle


def test_the_largest_tensor_of_a_long_list_stands_for_all():
    calls = []

    def golden(values, precision):
        calls.append(precision)
        return {f"out{i}": x * x.sum() for i, x in enumerate(values["xs"])} | {"sum": values["xs"][7].sum()}

    oracle = build_oracle(golden, {"xs": [torch.arange(1.0, 51 if i == 7 else 6) for i in range(40)]}, promote=True)
    assert oracle.terms("sum") == oracle.terms("out3") == 50
    assert len(calls) < 10
