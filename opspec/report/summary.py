"""The run as a whole, in words that every report shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from opspec.dtypes import GROUPS
from opspec.report import text
from opspec.report.findings import Finding
from opspec.report.results import DtypeTotals, Results, Row
from opspec.report.severity import SEVERITIES
from opspec.verdict import Status

# In a cell of the table, the most serious first. No colour is needed to tell them apart.
WORDS: dict[Status, str] = {
    "fail": "FAIL",
    "error": "ERROR",
    "xpass": "XPASS",
    "pass": "ok",
    "xfail": "xfail",
    "skip": "skip",
}
TOTALS: dict[Status, str] = {
    "fail": "failed",
    "error": "errored",
    "xpass": "xpassed",
    "pass": "passed",
    "xfail": "xfailed",
    "skip": "skipped",
}
TOPICS = {"skip": "Skipped", "xfail": "Expected failures", "note": "Notes"}
_FAMILIES = ("float", "bfloat", "complex", "bool", "uint", "int")


def dtypes(rows: Iterable[Row]) -> list[str]:
    """The table's columns: the usual floats, then the other dtypes by family and width."""

    def rank(name: str) -> tuple[int, bytes]:
        if name in GROUPS["floats"]:
            return GROUPS["floats"].index(name) - 3, b""
        return next((n for n, family in enumerate(_FAMILIES) if name.startswith(family)), 9), text.natural(name)

    return sorted({name for row in rows for name in row.dtypes}, key=rank)


def counts(cell: DtypeTotals | None) -> list[tuple[Status, str]]:
    """A cell's parts, such as "3 FAIL" and "9 ok"."""
    return [(status, f"{n} {word}") for status, word in WORDS.items() if cell and (n := cell.counts[status])]


def worst(row: Row, columns: Iterable[str]) -> str:
    errors = (row.dtypes[name].ulps for name in columns if name in row.dtypes)
    return text.ulps(max((error for error in errors if error is not None), default=None))


def resolution(row: Row, columns: Iterable[str]) -> str:
    coarsest = max((row.dtypes[name].resolution for name in columns if name in row.dtypes), default=0.0)
    return relative(coarsest) if coarsest else "-"


def relative(error: float) -> str:
    return f"{100 * error:.2g}%".replace("1e+02", "100") if error >= 1e-3 else f"{error:.0e}"


def unjudged_share(row: Row) -> str:
    missed = sum(cell.unjudged for cell in row.dtypes.values())
    return _percent(missed / (missed + sum(cell.judged for cell in row.dtypes.values()))) if missed else ""


def totals(results: Results) -> list[tuple[Status, str]]:
    return [(status, f"{n:,} {words}") for status, words in TOTALS.items() if (n := results.summary[status])]


def warnings(results: Results) -> list[str]:
    """Why the totals may mislead."""
    return [*map(text.inline, results.no_cases(fails=False)), *problems(results)]


def problems(results: Results) -> list[str]:
    """Why the run is no success, even if no case has failed."""
    lines = [text.inline(problem) for problem in (*results.no_cases(fails=True), *results.problems)]
    if results.interrupted:
        lines.append("Interrupted: these are only the cases that had finished.")
    elif results.exit_code == 5:
        lines.append("No case ran: all were skipped." if results else "No case ran.")
    return lines


def setting(results: Results) -> str:
    """Where the cases ran, such as "cuda, NVIDIA H100, seed 3, shard 1/4"."""
    run, parts = results.run, []
    if device := results.environment.get("device") or run.get("device"):
        name = results.environment.get("device_name")
        parts.append(f"{device}, {name}" if name and name != device else str(device))
    if run.get("seed"):
        parts.append(f"seed {run['seed']}")
    if run.get("shard"):
        parts.append("shard {}/{}".format(*run["shard"]))
    return text.inline(", ".join(parts))


def remarks(results: Results, topic: str, limit: int) -> Iterator[tuple[str, str]]:
    """The commonest reasons or notes: how many cases, and the text with the kernels that it concerns."""
    found = results.remarks(topic)
    for remark in found[:limit]:
        kernels = text.listed(sorted(remark.rows, key=text.natural), limit=3)
        example = "such as: " if remark.varies else ""
        yield f"{remark.cases:,}", text.inline(f"{example}{remark.text or 'no reason was given'} ({kernels})")
    if rest := found[limit:]:
        others = text.counted(len(rest), "other note" if topic == "note" else "other reason")
        yield f"{sum(remark.cases for remark in rest):,}", f"with {others}"


def causes(found: Sequence[Finding]) -> str:
    """Such as "3 causes: 1 high, 2 low"."""
    levels = Counter[str](finding.result.severity or finding.result.status for finding in found)
    order = (SEVERITIES[0], "error", *SEVERITIES[1:], "xpass")
    return f"{text.counted(len(found), 'cause')}: {', '.join(f'{levels[n]:,} {n}' for n in order if levels[n])}"


def closing(results: Results) -> list[str]:
    """What was never judged, and which failures do not fail the run."""
    return [line for line in (never_judged(results), baseline(results), _threshold(results)) if line]


def never_judged(results: Results) -> str:
    """The cases without a verdict, and the share of the others' elements that has none."""
    said = []
    if cases := results.summary["skip"] + results.summary["error"]:
        untested = [text.inline(row.name) for row in results.rows if row.count("skip", "error") == row.count()]
        among = f", with all of {text.listed(untested, limit=3)}" if untested else ""
        said.append(f"{cases:,} of {text.counted(len(results), 'case')}{among}")
    cells = [cell for row in results.rows for cell in row.dtypes.values()]
    if missed := sum(cell.unjudged for cell in cells):
        said.append(f"{_percent(missed / (missed + sum(cell.judged for cell in cells)))} of the elements")
    return f"Never judged: {'; '.join(said)}" if said else ""


def baseline(results: Results) -> str:
    found = results.against_baseline
    return against_baseline(found) if found or results.run.get("known") else ""


def against_baseline(found: Mapping[Any, int]) -> str:
    names = ("new", *(["worse"] if found.get("worse") else []), "known", "fixed")
    return f"Against the baseline: {', '.join(f'{found.get(name, 0):,} {name}' for name in names)}"


def _threshold(results: Results) -> str:
    below = results.excused - results.against_baseline["known"]
    return f"--fail-on {results.fail_on} lets {text.counted(below, 'less severe failure')} pass" if below else ""


def unjudged(results: Results) -> str:
    """The share of elements on which there is no verdict; empty if there are none."""
    sums = {
        row.name: (sum(t.unjudged for t in row.dtypes.values()), sum(t.judged for t in row.dtypes.values()))
        for row in results.rows
    }
    shares = {name: missed / (missed + judged) for name, (missed, judged) in sums.items() if missed}
    if not shares:
        return ""
    missed, total = sum(missed for missed, _ in sums.values()), sum(map(sum, sums.values()))
    line = f"Not judged: {missed:,} of {total:,} elements ({_percent(missed / total)})"
    name = max(shares, key=shares.__getitem__)
    where = f"; most in {name} ({_percent(shares[name])})" if len(shares) > 1 else f", all in {name}"
    return text.inline(line + where)


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
