import random

import pytest

from opspec.report.findings import findings, shortened
from opspec.report.results import Results

SIZES = {"shapes": [(37,), (100,), (5000,), (5002,), (4096,), (8192,), (12288,)], "config": [{}]}
TILES = {"symbols": [{"TILE": 64}, {"TILE": 512}], "config": [{}]}
MATRICES = {"shapes": [(4, 64), (5, 64), (64, 5), (64, 36), (2, 128), (3, 192), (64, 500)], "config": [{}]}
SYMBOLS = {"symbols": [{"M": m, "K": k} for m in (16, 33) for k in (32, 48, 64, 104, 7)], "config": [{}]}
FAULTS = {
    "every size that is no multiple of BLOCK, in all dtypes": (lambda r, n: n % r.config["BLOCK"], {}),
    "every size that is no multiple of 8, in all dtypes": (lambda r, n: n % 8, SIZES),
    "every size that is no multiple of TILE, in all dtypes": (lambda r, n: n % r.symbols["TILE"], TILES),
    "every size that is above BLOCK, in all dtypes": (lambda r, n: n > r.config["BLOCK"], {}),
    "every size that is 1024 or more, in all dtypes": (lambda r, n: n > 800, {}),
    "every size of 37, with BLOCK 64, in all dtypes": (lambda r, n: n == 37 and r.config["BLOCK"] == 64, {}),
    "every case in float16": (lambda r, n: r.dtype == "float16", {}),
    "every case with variant nan, in float16": (lambda r, n: r.variant == "nan" and r.dtype == "float16", {}),
    "every last axis that is no multiple of 8, in all dtypes": (lambda r, n: r.shapes["x"][-1] % 8, MATRICES),
    "every case where K is no multiple of 16, in all dtypes": (lambda r, n: r.symbols["K"] % 16, SYMBOLS),
    "every case with dim [0, 1], in all dtypes": (
        lambda r, n: r.attrs["dim"] == (0, 1),
        {"attrs": [{"dim": 0}, {"dim": (0, 1)}, {"dim": None}]},
    ),
    "every case with a non-contiguous layout, in all dtypes": (
        lambda r, n: r.variant not in ("base", "misaligned"),
        {"variants": ["base", "misaligned", "transposed", "nan+strided"]},
    ),
    "every case with variant grad, in all dtypes": (
        lambda r, n: "grad" in r.variant,
        {"variants": ["base", "strided", "grad", "grad+strided"]},
    ),
}


@pytest.mark.parametrize("told", FAULTS)
def test_the_condition_is_named(make, told):
    fails, axes = FAULTS[told]
    results = make.grid(fails, **axes)
    (finding,) = findings(results)
    assert finding.headline == f"{results.summary['fail']} of {len(results)} cases: {told}"


@pytest.mark.parametrize("passing", [[4096], [0, 4096, 8192]])
def test_few_passing_sizes_support_no_rule(make, passing):
    shapes = [(n,) for n in (1, 37, 100, 781, 9000, *passing)]
    (finding,) = findings(make.grid(lambda r, n: n % 16, shapes=shapes, config=[{}]))
    assert finding.headline.endswith("cases: in all dtypes")


def test_the_values_that_pass_are_named(make):
    (finding,) = findings(make.grid(lambda r, n: n > 800 and r.variant == "nan"))
    assert finding.contrasts == (
        "fails with size 1024 and 4096; passes with size 1, 37, 256 and 781",
        "passes with variant base and strided",
    )


def test_a_condition_that_is_not_enough_says_so(make):
    chance = random.Random(0)
    results = make.grid(lambda r, n: r.variant == "nan" and chance.random() < 0.6)
    (finding,) = findings(results)
    assert finding.headline.endswith(
        f"only with variant nan, in all dtypes; {36 - results.summary['fail']} such cases pass"
    )


@pytest.mark.parametrize("seed", range(5))
def test_no_pattern_is_seen_in_noise(make, seed):
    chance = random.Random(seed)
    (finding,) = findings(make.grid(lambda r, n: chance.random() < 0.3))
    assert finding.headline.endswith("cases: in all dtypes")
    assert not finding.contrasts


def test_a_lucky_pass_among_failures_explains_nothing(make):
    results = make.grid(lambda r, n: (n > 1 or r.variant != "nan") and {"cause": str(r.config["BLOCK"])})
    assert [finding.headline for finding in findings(results)] == ["51 of 108 cases: in all dtypes"] * 2


def test_an_output_full_of_nan_is_not_off_by_nothing(make):
    def worst(label):
        (row,) = Results([make.result("fail", ulps=0.0, evidence=make.evidence._replace(histogram=((label, 4),)))]).rows
        return row.dtypes["float32"].ulps

    assert (worst("NaN or inf"), worst("<2")) == (float("inf"), 0)


def test_a_skip_is_no_evidence_of_passing(make):
    results = Results([make.result("fail"), make.result("fail", shape=(9,)), make.result("skip", dtype="float16")])
    assert [finding.headline for finding in findings(results)] == ["all 2 cases"]


def test_an_unwritten_tail_is_one_finding_whatever_it_looks_like(make):
    def tail(result, size):
        block = result.config["BLOCK"]
        return size % block and {"kind": "unwritten", "cause": "tail" if size > block else "all"}

    assert [finding.headline[:15] for finding in findings(make.grid(tail))] == ["63 of 108 cases"]


def test_the_biggest_causes_are_shown_and_the_rest_counted(make):
    results = Results(make.result("fail", shape=(i,), cause=f"c{n}") for n in range(1, 7) for i in range(n))
    told = shortened(findings(results), 3)
    assert [finding.result.cause for finding in told] == ["c6", "c5", "c4"]
    assert [finding.rest for finding in told] == ["", "", "relu/k: 6 more cases with 3 other causes (mismatch)"]


def test_one_load_error_is_told_once_for_all_its_kernels(make):
    def broken(op, message):
        return [make.result("error", op=op, shape=(n,), kind="load", message=message) for n in range(100)]

    results = Results([*(r for op in "abc" for r in broken(op, "no module x")), *broken("d", "no module y")])
    assert [(finding.title, finding.headline) for finding in findings(results)] == [
        ("a/k, b/k and c/k", "all 300 cases"),
        ("d/k", "all 100 cases"),
    ]


def test_a_size_limit_names_the_last_axis_too_if_both_fit(make):
    shapes = [(4, 8), (8, 16), (2, 50), (4, 900), (8, 1000)]
    (finding,) = findings(make.grid(lambda r, n: r.shapes["x"][-1] > 128, shapes=shapes, config=[{}]))
    assert "every size that is 3600 or more" in finding.headline
    assert finding.contrasts[-1] == "a last axis that is 900 or more fits as well"


def test_a_lost_nan_is_its_own_cause_unless_the_same_calls_are_wrong_anyway(make):
    def told(loses_nan):
        def fails(result, size):
            if result.variant == "nan" and loses_nan(size):
                return {"cause": "NaN lost"}
            return size % 64 and {"cause": "values"}

        return [(each.result.severity, len(each.groups[0].also)) for each in findings(make.grid(fails))]

    assert told(lambda size: size % 64) == [("high", 1)]
    assert told(lambda size: True) == [("high", 0), ("medium", 0)]


def test_a_tail_that_is_right_by_chance_makes_no_second_cause(make):
    def severities(*wrong):
        lost = make.result("fail", shape=(257,), variant="inf+tail", cause="inf lost")
        cases = [make.result(shape=(257,), variant="tail"), lost, *wrong]
        return [each.result.severity for each in findings(Results(cases))]

    assert severities(make.result("fail", shape=(255,), variant="tail")) == ["high"]
    assert severities(make.result("fail", shape=(256,), variant="ties")) == ["high", "medium"]


def test_wrong_values_in_two_ops_are_one_cause_only_under_one_condition_on_sizes(make):
    def titles(fails):
        one = make.grid(fails)
        return [each.title for each in findings(Results([*one, *(result._replace(op="abs") for result in one)]))]

    assert titles(lambda r, n: n % r.config["BLOCK"]) == ["abs/k and relu/k"]
    assert titles(lambda r, n: True) == titles(lambda r, n: r.dtype == "float16") == ["abs/k", "relu/k"]


def test_exceptions_are_one_cause_by_their_words_or_by_what_is_refused(make):
    def titles(variant, *messages):
        raised = [f"the kernel raised an exception: {message}" for message in messages]
        fields = {"kind": "exception", "variant": variant}
        cases = (make.result("fail", op=op, message=words, **fields) for op, words in zip("abc", raised, strict=True))
        return [each.title for each in findings(Results(cases))]

    messages = "ValueError: a takes no 37", "ValueError: b takes no 99", "KeyError: 3"
    assert titles("tail", *messages) == ["a/k and b/k", "c/k"]
    assert titles("empty", *messages) == ["a/k, b/k and c/k"]
    assert len(titles("tail", *(f"AssertionError\n  File k.py, line {n}\n    assert n" for n in (1, 2, 2)))) == 2


LIMITS = {
    "x.numel() % BLOCK == 0": lambda r, n: n % r.config["BLOCK"],
    "x.numel() <= 1023": lambda r, n: n > 800,
    "dtype != int8": lambda r, n: r.dtype == "int8",
    'variant != "strided"': lambda r, n: r.variant == "strided",
    'variant != "nan" or dtype != float16': lambda r, n: r.variant == "nan" and r.dtype == "float16",
}


@pytest.mark.parametrize("where", LIMITS)
def test_a_refusal_gets_the_where_that_states_it_and_a_wrong_answer_none(make, where):
    (finding,) = findings(make.grid(lambda r, n: LIMITS[where](r, n) and {"kind": "exception"}))
    assert finding.hint.line == f"where: {where}"
    assert all(each.hint is None for each in findings(make.grid(LIMITS[where])) if each.result.severity == "high")
