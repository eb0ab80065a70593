"""Results made by hand: a report is a function of them alone."""

import io
import math
import pkgutil
from itertools import product

import pytest

from opspec.report import FORMATS, terminal
from opspec.report.results import Results
from opspec.verdict import Evidence, Result, WrongElement

EVIDENCE = Evidence(
    "out",
    (4, 781),
    52,
    (
        WrongElement((0, 768), {"x": "0.25"}, "nan", "0.25", "0"),
        WrongElement((3, 780), {"x": "-1.5"}, "7", "0", "1e-07"),
    ),
    ((0, 0, 0, 7),) * 4,
    (("within", 3072), ("1 to 10", 0), ("over 1000", 52)),
)


def result(status="pass", op="relu", kernel="k", dtype="float32", shape=(8,), variant="base", **fields):
    named = {name: fields.pop(name, {}) for name in ("symbols", "attrs", "config")}
    words = [f"{name}={value}" for values in named.values() for name, value in values.items()]
    id = fields.pop("id", "/".join([op, kernel, dtype, "x".join(map(str, shape)), *words, variant]))
    if status == "fail":
        fields = {"kind": "mismatch", "message": "it is wrong", **fields}
    fields = {"suite": None, "source": ("run", "relu.yaml"), "shapes": {"x": shape}, **named, **fields}
    return Result(id, op, kernel, dtype, variant, status=status, **fields)


class Make:
    evidence = EVIDENCE
    result = staticmethod(result)

    @staticmethod
    def grid(
        fails, shapes=((1,), (37,), (256,), (781,), (1024,), (4096,)), variants=("base", "nan", "strided"), **more
    ):
        """A kernel's matrix. `fails` sees each case, and says whether it fails or gives the failure's fields."""
        results = Results()
        more = {"config": [{"BLOCK": 64}, {"BLOCK": 512}], **more}
        for dtype, shape, variant, *rows in product(("float32", "float16", "int8"), shapes, variants, *more.values()):
            case = {"dtype": dtype, "shape": shape, "variant": variant, **dict(zip(more, rows, strict=True))}
            fault = fails(result(**case), math.prod(shape))
            results.add(
                result("fail", **case, **(fault if isinstance(fault, dict) else {})) if fault else result(**case)
            )
        return results

    @staticmethod
    def mixed():
        """Every status, and every field in use."""
        results = Results(
            [
                result(ulps=0.5, judged=990, unjudged=10, seconds=0.25, notes=("subnormals are flushed to zero",)),
                result(dtype="float16", attrs={"max": math.inf, "min": math.nan, "dim": (0, 1), "bias": None}),
                result(
                    "fail",
                    shape=(4, 781),
                    kind="unwritten",
                    message="out[:, 768:781] was never written\nsecond line",
                    cause="tail",
                    ulps=math.inf,
                    evidence=EVIDENCE,
                    printed="launching 3 programs\n",
                    extra={
                        "shrunk": {"shapes": {"x": [1, 3]}, "inputs": {"x": "[[1, 1, 1]]"}, "message": "out[0, 2]"},
                        "dump": "dumps/relu",
                    },
                ),
                result("error", op="abs", kind="load", message="No module named 'abs'"),
                result("skip", op="add", message="needs cuda"),
                result("xfail", op="add", dtype="float16", kind="mismatch", message="a known fault", ulps=1e6),
                result("xpass", op="add", dtype="int8", suite="small", symbols={"N": 8}, message="was broken once"),
            ]
        )
        results.environment = {"device": "cpu", "torch": "2.6.0"}
        results.run = {"seed": 3, "device": "cpu", "shard": None, "rerun": ["--seed", "3"]}
        return results

    @staticmethod
    def hostile(nasty):
        """That text in every place that a user can put one."""
        evidence = EVIDENCE._replace(
            output=nasty, samples=(WrongElement((0,), {nasty: nasty}, nasty, nasty, nasty),), histogram=((nasty, 1),)
        )
        extra = {"shrunk": {"shapes": {nasty: [1]}, "inputs": {nasty: nasty}, "message": nasty}, "dump": nasty}
        names = {"op": nasty, "kernel": nasty, "dtype": nasty, "source": ("run", nasty)}
        results = Results(
            [
                result(
                    "fail", **names, attrs={nasty: nasty}, message=nasty, printed=nasty, evidence=evidence, extra=extra
                ),
                result(**names, attrs={nasty: 1}, notes=(nasty,), unjudged=1),
                result("skip", **names, variant=nasty, message=nasty),
            ]
        )
        results.environment = {"device": nasty, nasty: nasty}
        return results

    @staticmethod
    def text(results, name="terminal", verbosity=0, width=80):
        file = io.StringIO()
        if name == "terminal":
            console = terminal.Terminal()
            console.file, console.width = file, width
            terminal.show(results, verbosity, console)
        else:
            pkgutil.resolve_name(FORMATS[name].writer)(results, file)
        return file.getvalue()


@pytest.fixture(scope="session")
def make():
    return Make
