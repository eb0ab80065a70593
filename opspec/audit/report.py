"""An audit's results as JSON and in the terminal."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from opspec.report import text
from opspec.report.table import STYLES
from opspec.spec.spec import Spec
from opspec.verdict import Result

VERSION = 1
HEADS = {"pass": "ok", "fail": "BLIND", "error": "NOT AUDITED", "skip": "NOT AUDITED"}
Entry = dict[str, Any]


def entry_of(result: Result, spec: Spec) -> Entry:
    return {
        "op": result.op,
        "kernel": result.kernel if spec.op.kernels else None,
        "file": spec.place.file,
        "line": spec.place.line,
        "status": result.status,
        "message": result.message,
        "seconds": round(result.seconds, 3),
        **(result.extra or {"cases": 0, "inputs": None, "mutants": []}),
    }


def _with(entry: Entry, *outcomes: str) -> list[Entry]:
    return [mutant for mutant in entry["mutants"] if mutant["outcome"] in outcomes]


@dataclass
class Report:
    entries: list[Entry]
    seed: int
    interrupted: bool
    left_out: list[str]  # ops

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter(entry["status"] for entry in self.entries)
        return {status: counts[status] for status in HEADS}

    @property
    def exit_code(self) -> int:
        summary = self.summary
        if self.interrupted:
            return 130
        if summary["fail"] or summary["error"]:
            return 1
        return 5 if summary["skip"] or not summary["pass"] else 0

    def as_json(self) -> str:
        head = {"version": VERSION, "seed": self.seed, "interrupted": self.interrupted, "summary": self.summary}
        return json.dumps({**head, "left_out": self.left_out, "audits": self.entries}, indent=1) + "\n"

    def lines(self, verbosity: int) -> Iterator[Text]:
        """Audits that pass come first, so that what needs work is left on the screen."""
        for status in HEADS:
            if status != "pass" or verbosity >= 0:
                for alike in _merged((each for each in self.entries if each["status"] == status), verbosity):
                    yield from _audit(alike, verbosity)
        summary = self.summary
        if summary["pass"] < len(self.entries):
            yield Text()
        if self.left_out:
            yield Text(text.inline(f"Left out, as they only test `raises`: {text.listed(self.left_out)}"))
        counts = {
            "with no blind spot found": summary["pass"],
            "with blind spots": summary["fail"],
            "not audited": summary["error"] + summary["skip"],
        }
        said = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        yield Text(f"{text.counted(len(self.entries), 'audit')}: {said}" if said else "Nothing was audited.", "bold")
        if self.interrupted:
            yield Text("Interrupted.", "bold yellow")


def _merged(entries: Iterable[Entry], verbosity: int) -> Iterable[list[Entry]]:
    """The kernels of a spec are reported together where their audits read alike."""
    groups: dict[object, list[Entry]] = {}
    for entry in entries:
        words = tuple(line.plain for line in _audit([{**entry, "kernel": None}], verbosity))
        groups.setdefault(words, []).append(entry)
    return groups.values()


def _audit(alike: list[Entry], verbosity: int) -> Iterator[Text]:
    entry, status = alike[0], alike[0]["status"]
    kernels = text.listed([each["kernel"] for each in alike if each["kernel"]])
    survivors, counted = _with(entry, "survived"), len(_with(entry, "survived", "caught"))
    headline = {
        "pass": f"catches {counted} of {text.counted(counted, 'wrong kernel')}",
        "fail": f"would pass {len(survivors)} of {text.counted(counted, 'wrong kernel')}",
    }.get(status, text.first_line(entry["message"]))
    if status != "pass":
        yield Text()
    yield Text.assemble(
        (HEADS[status], STYLES["pass" if status == "pass" else "fail"]),
        " ",
        (text.inline(entry["op"] + (f"/{kernels}" if kernels else "")), "bold"),
        (text.inline(f"  {entry['file']}:{entry['line']}  "), "dim"),
        text.inline(headline),
    )
    yield from (Text(f"    {line}") for line in text.excerpt(entry["message"].partition("\n")[2], 12))
    if entry["inputs"]:
        held = "; ".join(f"{name} holds {words}" for name, words in entry["inputs"].items())
        yield Text(text.inline(f"  In its {text.counted(entry['cases'], 'case')}, {held}."))
    by_fix: dict[str, list[Entry]] = {}
    for mutant in survivors:
        by_fix.setdefault(_fix(mutant), []).append(mutant)
    for fix, mutants in by_fix.items():
        for mutant in mutants:
            yield Text(text.inline(f"  A kernel that {mutant['description']}"), "bold")
            yield Text(text.inline(f"    is wrong {_witness(mutant['witness'])}"))
        yield Text(text.inline(f"  -> {fix}"), "cyan")
    for mutant in _with(entry, "caught", "unproven") if verbosity > 0 else ():
        outcome = f"caught by {mutant['case']}" if "case" in mutant else "not counted, since no input showed it wrong"
        yield Text(text.inline(f"  {mutant['description']}: {outcome}"), "dim")


def _witness(witness: Entry) -> str:
    shapes = dict.fromkeys(map(text.value, witness["shapes"].values()))
    inputs = ", ".join(f"{name} = {words.removeprefix('only ')}" for name, words in witness["inputs"].items())
    attrs = (f"{name}={value}" for name, value in witness["attrs"].items())
    setting = ", ".join(filter(None, (witness["dtype"], " and ".join(shapes), *attrs)))
    return f"{f'for {inputs} ' if inputs else ''}({setting}): {witness['message']}"


def _fix(mutant: Entry) -> str:
    if (fix := mutant["fix"]) is None:
        return "no simple edit was seen to catch that: add a suite with the shapes and values shown"
    return ", and ".join(fix["edits"]) + (f", in the suite {fix['suite']}" if fix["suite"] else "")
