"""Draws cases in rounds until the time is up, and shrinks those that fail.

What a round holds follows from the seed and from earlier verdicts, never from the clock or the number of workers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import count, islice
from time import monotonic
from typing import NamedTuple

from opspec.fuzz.row import row_of
from opspec.fuzz.space import Draw, Space
from opspec.plan.case import CaseGroup
from opspec.plan.filter import CaseFilter
from opspec.plan.ids import of_op
from opspec.plan.no_cases import NoCases
from opspec.plan.smaller_shapes import smaller
from opspec.report.severity import is_refusal
from opspec.report.untested import is_judged
from opspec.session.session import Session
from opspec.spec.spec import Spec
from opspec.spec.variants import BASE, Variant, named
from opspec.verdict import Result
from opspec.workers.outcomes import Recorder, not_run

FIRST_ROUND, LARGEST_ROUND = 16, 128  # groups
MISSES = 300  # draws in a row without a new case, after which a spec is taken to have no more
HOPELESS = 100  # cases of a kernel, none of which passed or gave a wrong result
SHRINK_SECONDS = 30.0  # for one failure
OVERTIME_SECONDS = 60.0  # past the budget, for shrinking what the last round found
SHRUNK_REFUSALS = 5  # causes, for each kernel
_TRIED_TOGETHER = 8


class _Drawn(NamedTuple):
    space: Space
    draw: Draw
    group: CaseGroup


def _fault(result: Result) -> object:
    """What a smaller case must share with a failure. A mismatch's cause describes its pattern, which may change."""
    return result.cause if is_refusal(result) else result.kind


class Search:
    def __init__(self, session: Session, specs: Sequence[Spec], excuses: Callable[[Result], bool] | None) -> None:
        """`excuses` tells the failures that do not fail the run."""
        self.session, self.excuses = session, excuses
        case_filter = CaseFilter(session.selection)
        # What a kernel must reject may be right for it to take at another size.
        wanted = [spec for spec in specs if case_filter.takes_spec(spec) and not spec.op.raises]
        self.spaces = [Space(spec, case_filter, session.device, session.settings.seed) for spec in wanted]
        self.failed: dict[str, tuple[Spec, CaseGroup]] = {}  # by id, for `--shrink` and `--dump`
        self._faults: dict[str, object] = {}  # by id
        self._seen: set[int] = set()  # hashes of ids
        self._unjudged: Counter[tuple[Space, str]] = Counter()
        self._judged: set[tuple[Space, str]] = set()
        self._computed: set[tuple[Space, str]] = set()  # gave a result, right or wrong
        self._refusals: dict[tuple[Space, str], set[str]] = {}
        self._waiting = {space.grid.prefix for space in self.spaces}  # have had no case yet, and may still have one
        self._tried: set[tuple[str, str]] = set()  # ops and kernels

    def results(self, listed: Iterable[CaseGroup], seconds: float, exit_first: bool) -> Iterator[Result]:
        """`listed` is what `run` would run. Those of its kernels that get no case go to the session's `no_cases`."""
        kernels = dict.fromkeys((of_op(each.workload.op), case.kernel) for each in listed for case in each.cases)
        deadline = monotonic() + seconds
        draws = self._draws()
        for number in count():
            drawn = list(islice(draws, min(FIRST_ROUND << min(number, 8), LARGEST_ROUND)))
            found = yield from self._run([(each.space, each.group) for each in drawn], deadline)
            failed = False
            for each in drawn:
                for case in each.group.cases:
                    if result := found.get(case.id):
                        alone = each._replace(group=each.group._replace(cases=(case,)))
                        failed |= self._fails_run(result)
                        yield from self._learn(alone, result, deadline + OVERTIME_SECONDS)
                        if failed and exit_first:
                            return
            if self.session.executor.interrupted:
                return
            if not drawn or monotonic() > deadline:
                self.session.no_cases += self._untested(kernels)
                return

    def _untested(self, kernels: Iterable[tuple[str, str]]) -> Iterator[NoCases]:
        untried = [(op, f"{op}/{kernel}") for op, kernel in kernels if (op, kernel) not in self._tried]
        late = [name for op, name in untried if op in self._waiting]
        yield from NoCases.of("--budget ran out before any case of {}", late, fails=True)
        undrawn = [name for op, name in untried if op not in self._waiting]
        yield from NoCases.of("no case could be drawn for {}", undrawn, fails=False)
        # A refusal of a drawn size is of low severity, so `--fail-on` would let a kernel pass that never computed.
        refusing = sorted(f"{space.grid.prefix}/{kernel}" for space, kernel in self._refusals.keys() - self._computed)
        yield from NoCases.of("{} refused every case that was drawn: state the limits in `where`", refusing, fails=True)

    def _fails_run(self, result: Result) -> bool:
        return result.status == "fail" and not (self.excuses and self.excuses(result))

    def _draws(self) -> Iterator[_Drawn]:
        """The specs take turns."""
        spaces = list(self.spaces)
        while spaces:
            for space in list(spaces):
                made = (space.draw() for _ in range(MISSES))
                new = (_Drawn(space, each[0], self._unseen(each[1])) for each in made if each)
                if drawn := next((each for each in new if each.group.cases), None):
                    yield drawn
                else:
                    spaces.remove(space)
                    self._waiting.discard(space.grid.prefix)

    def _unseen(self, group: CaseGroup) -> CaseGroup:
        cases = tuple(case for case in group.cases if hash(case.id) not in self._seen)
        self._seen.update(hash(case.id) for case in cases)
        return group._replace(cases=cases)

    def _run(
        self, groups: Sequence[tuple[Space, CaseGroup]], deadline: float
    ) -> Generator[Result, None, dict[str, Result]]:
        """Cases for which there is no time are left out, as if they had never been drawn."""
        owners = {case.id: (space, group._replace(cases=(case,))) for space, group in groups for case in group.cases}
        recorder, found = Recorder(), {}
        for result in self.session.executor.run([group for _, group in groups], recorder):
            if monotonic() > deadline:  # to halt would drop a case that hangs
                recorder.closed = not_run("the time is up")
            if result.code == "not_run" and result.status == "skip":
                continue
            space, group = owners[result.id]
            self._tried.add((space.grid.prefix, result.kernel))
            self._waiting.discard(space.grid.prefix)
            if is_judged(result) and not is_refusal(result):
                self._computed.add((space, result.kernel))
            if result.status == "fail":
                result = result._replace(extra={**(result.extra or {}), **_to_paste(space, group)})
                self.failed[result.id], self._faults[result.id] = (space.spec, group), _fault(result)
            found[result.id] = result
            yield result
        return found

    def _learn(self, drawn: _Drawn, result: Result, deadline: float) -> Iterator[Result]:
        space, key = drawn.space, (drawn.space, result.kernel)
        if result.status == "pass":
            self._judged.add(key)
            space.passed(drawn.draw, result)
            return
        self._unjudged[key] += 1
        if is_refusal(result):
            # It says nothing of the sizes that the kernel takes, so the search goes on.
            space.refuses = True
            causes = self._refusals.setdefault(key, set())
            if result.cause not in causes and len(causes) < SHRUNK_REFUSALS:
                causes.add(result.cause)
                yield from self._shrink(drawn, result, deadline)
        elif result.status == "fail" and space.still_draws(result.kernel, drawn.draw.variant):
            needed = drawn.draw.variant
            if result.kind != "timeout":  # each smaller case might take as long
                needed = yield from self._shrink(drawn, result, deadline)
            # A known failure too: the same fault would be met again under a new id, which no baseline holds.
            space.leave_out(result.kernel, needed)
        if key not in self._judged and self._unjudged[key] == HOPELESS:
            space.leave_out(result.kernel, BASE)

    def _shrink(self, drawn: _Drawn, failure: Result, deadline: float) -> Generator[Result, None, Variant]:
        """Runs ever simpler cases, of which the report shows the smallest. Gives the variant that the fault needs."""
        space, draw, group = drawn
        deadline = min(deadline, monotonic() + SHRINK_SECONDS)
        for kind in ("prop", "layout", "values", "grad"):
            plainer = draw._replace(variant=draw.variant._replace(**{kind: None}))
            if plainer != draw and (made := space.made(plainer, failure.kernel)):
                config = group.cases[0].config
                other = made[1]._replace(cases=tuple(case for case in made[1].cases if case.config == config))
                if (yield from self._first_alike(space, [other], failure, deadline)):
                    draw, group = plainer, other
        while group.job_input is None:  # which a smaller case would lack
            others = smaller(space.spec, group, self.session.device)
            if (small := (yield from self._first_alike(space, others, failure, deadline))) is None:
                break
            group = small
        return draw.variant

    def _first_alike(
        self, space: Space, groups: Iterable[CaseGroup], failure: Result, deadline: float
    ) -> Generator[Result, None, CaseGroup | None]:
        left = (group for group in groups if group.cases)
        while (some := list(islice(left, _TRIED_TOGETHER))) and monotonic() < deadline:
            yield from self._run([(space, self._unseen(group)) for group in some], deadline)
            if alike := [group for group in some if self._faults.get(group.cases[0].id) == _fault(failure)]:
                return alike[0]
        return None


def _to_paste(space: Space, group: CaseGroup) -> dict[str, str]:
    """What the spec must gain to have this case, with the same data."""
    variant = named(group.workload.variant)[0]._replace(shape=None)
    kernel = next(each for each in space.grid.kernels if each.name == group.cases[0].kernel)
    lacking = {} if variant in kernel.variants and variant not in space.grid.added else {"row_variant": variant.label}
    return {"row": row_of(space.spec, group.workload), **lacking}
