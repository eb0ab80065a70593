"""What a run shows in the terminal: a progress bar, then the table, the failures and the totals."""

from __future__ import annotations

import os
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from opspec.report import details, findings, summary, table, text
from opspec.report.results import Results, worst_error
from opspec.report.table import STYLES
from opspec.verdict import BAD, Result, Severity

LEVELS: dict[Severity | None, str] = {"high": "bold red", "medium": "yellow", "low": "cyan"}
WORST = 5  # causes in the summary


class Terminal(Console):
    """A console that takes all text literally, and goes quiet if its pipe is closed."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        if reconfigure := getattr(self.file, "reconfigure", None):
            reconfigure(errors="backslashreplace")

    def on_broken_pipe(self) -> None:
        # Rich would exit here, but the report files and the exit status are still due.
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Progress:
    """A bar on standard error, if that is a terminal. A thread draws it, so `advance` only counts."""

    def __init__(self, total: int, quiet: bool = False) -> None:
        self.total, self.done, self.bad = total, 0, 0
        self.started = time.monotonic()
        self.live = None
        if not quiet and sys.stderr and sys.stderr.isatty():
            from rich.live import Live

            self.console = Terminal(stderr=True)
            self.live = Live(console=self.console, get_renderable=self._draw, transient=True, redirect_stdout=False)

    def __enter__(self) -> Progress:
        if self.live:
            self.live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.live.stop()

    def advance(self, result: Result) -> None:
        self.done += 1
        self.bad += result.status in BAD

    def _draw(self) -> Text:
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        width = max(self.console.width - 50, 10)
        filled = width * min(self.done, self.total) // max(self.total, 1)
        full, empty = "#-" if self.console.options.ascii_only else "━─"
        return Text.assemble(
            (full * filled, "red" if self.bad else "green"),
            (empty * (width - filled), "dim"),
            f" {self.done:,}" + f"/{self.total:,}" * bool(self.total) + f"  {minutes}:{seconds:02}",
            (f"  {self.bad:,} failed" if self.bad else "", STYLES["fail"]),
            no_wrap=True,
        )


def show(results: Results, verbosity: int = 0, console: Console | None = None) -> None:
    """Below 0, only the failures and the totals. Above 0, a line for each case too, and more of every list."""
    console = console or Terminal()
    verbose = verbosity > 0
    if verbose and results:
        _show_cases(console, results)
    if verbosity >= 0:
        for part in table.tables(results.rows, console.width):
            console.print(part)
            console.print()
        print_lines(console, _remarks(results, 100 if verbose else 5, console.width))
    found = findings.findings(results)
    # What a baseline holds must not bury what is new, so it gets a line and no more.
    known = [] if verbose else [finding for finding in found if finding.result.baseline == "known"]
    for finding in findings.shortened(found[: len(found) - len(known)], 20 if verbose else 3):
        print_lines(console, _finding(results, finding, 200 if verbose else 12, console.width))
        for member in finding.members[1:] if verbose and finding.result.severity in ("high", "medium") else ():
            print_lines(console, _finding(results, member, 200, console.width))
    if known:
        print_lines(console, [Text("Known failures (-v shows them in full)", "bold")])
        print_lines(console, [*_list(known, console.width), Text()])
    print_lines(console, _summary(results, found, console.width))


def print_lines(console: Console, lines: Iterable[Text | str]) -> None:
    """Rich must not wrap them, or a command could not be copied."""
    for line in lines:
        console.print(line, soft_wrap=True)


def _show_cases(console: Console, results: Results) -> None:
    """Bare segments, since laying out a table of 20,000 rows takes rich many seconds."""
    labels = {status: Segment(f"{status.upper():<6}", Style.parse(style)) for status, style in STYLES.items()}
    console.print(Text(f"{'':<6}{'ulps':>7} {'ms':>8}  case", "bold"))
    cases = iter(results)
    while not console.quiet and (batch := list(islice(cases, 1000))):
        segments = []
        for result in batch:
            line = f"{text.ulps(worst_error(result)):>7} {result.seconds * 1000:8.1f}  {result.id}"
            if result.status != "pass":
                line += f"  {f'{result.kind}: ' if result.kind else ''}{text.cut(text.first_line(result.message), 200)}"
            segments += [labels[result.status], Segment(text.inline(line) + "\n")]
        console.print(Segments(segments), crop=False)
    console.print()


def wrapped(lead: Text, words: str, width: int, indent: int) -> Iterator[Text]:
    """The words after the lead, with further lines indented."""
    hold = "\0" * lead.cell_len  # keeps the lead's place; safe text has no such character
    lines = textwrap.wrap(
        hold + words, max(width, 20), subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    yield Text.assemble(lead, lines[0].lstrip("\0") if lines else "")
    yield from map(Text, lines[1:])


def _remarks(results: Results, limit: int, width: int) -> Iterator[Text]:
    lines: list[Text] = []
    for topic, heading in summary.TOPICS.items():
        if found := list(summary.remarks(results, topic, limit)):
            lines.append(Text(heading, {"skip": STYLES["skip"], "xfail": STYLES["xfail"]}.get(topic, "bold")))
            digits = max(len(count) for count, _ in found)
            for count, words in found:
                lines += wrapped(Text(f"  {count:>{digits}}  "), words, width, digits + 4)
    if unjudged := summary.unjudged(results):
        lines += wrapped(Text(), unjudged, width, 2)
    yield from [*lines, Text()] if lines else []


def _finding(results: Results, finding: findings.Finding, limit: int, width: int) -> Iterator[Text]:
    result = finding.result
    lead = Text.assemble((summary.WORDS[result.status], STYLES[result.status]), " ", (finding.title, "bold"))
    tags = [(f" [{', '.join(finding.tags)}]", LEVELS[result.severity])] if result.severity else []
    yield from wrapped(Text.assemble(lead, *tags, "   "), finding.headline, width, 4)
    for contrast in finding.contrasts:
        yield from (Text(line.plain, "dim") for line in wrapped(Text("  "), contrast, width, 4))
    kind = Text.assemble("  ", (f"{text.inline(result.kind)}: " if result.kind else "", STYLES[result.status]))
    yield from wrapped(kind, text.inline(text.first_line(details.message(result))), width, 4)
    yield from (Text(f"    {line}".rstrip()) for line in details.details(result, limit))
    yield Text.assemble("  ", (results.rerun(result), "cyan"))
    for note in finding.notes(limit // 2):
        yield from wrapped(Text("  "), note, width, 4)
    if hint := finding.hint:
        yield Text(f"  {hint.lead}:", "dim")
        yield Text(f"    {hint.line}")
    yield Text()
    if finding.rest:
        yield from wrapped(Text(), finding.rest + ("; -v shows more" if limit <= 12 else ""), width, 2)
        yield Text()


def _list(found: Sequence[findings.Finding], width: int) -> Iterator[Text]:
    """A line for each."""
    for finding in found:
        result = finding.result
        level = Text(f"{result.severity or result.status:<6}", LEVELS.get(result.severity, STYLES[result.status]))
        title = text.counted(len(finding.names), "kernel") if finding.names[1:] else finding.title
        yield Text.assemble("  ", level, "  ", f"{title}: {text.cut(finding.gist, max(width - 12 - len(title), 20))}")


def _summary(results: Results, found: Sequence[findings.Finding], width: int) -> Iterator[Text]:
    if len(found) > 1:
        worst = [finding for finding in found if finding.result.baseline != "known"][:WORST]
        yield Text(summary.causes(found) + ". To fix first:" * bool(worst), "bold")
        yield from _list(worst, width)
    for line in summary.closing(results):
        yield from wrapped(Text(), line, width, 2)
    yield from (Text(line, "bold yellow") for line in summary.warnings(results))
    if results:
        counts = Text(", ").join(Text(words, STYLES[status]) for status, words in summary.totals(results))
        setting = summary.setting(results)
        yield Text.assemble(counts, (f"  ({setting})" if setting else "", "dim"))
