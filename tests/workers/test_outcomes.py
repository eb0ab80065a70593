import pytest

from opspec.verdict import Verdict
from opspec.workers.outcomes import Recorder


@pytest.mark.parametrize(("code", "given_up"), [("time_limit", True), (None, False)])
def test_timeouts_outside_the_kernel_count_by_their_code_and_not_their_text(loader, code, given_up):
    *slow, last = loader.groups("kernel: -x\nshapes: [[1], [2], [3], [4]]")
    recorder, text = Recorder(), "the golden ran past the time limit"
    for group in slow:
        recorder.record(group.workload, group.cases[0], Verdict("error", "golden", text, text, code=code))
    assert (recorder.admit(last) is None) == given_up
    assert [result.code for result in recorder.take()[3:]] == ["not_run"] * given_up
