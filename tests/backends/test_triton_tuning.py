"""What opspec changes in the compiling and tuning for a GPU, with the real compiler and no GPU."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("tuning"))
    environment = {**os.environ, "TRITON_CACHE_DIR": folder, "TMPDIR": folder}
    command = [sys.executable, Path(__file__).with_name("tune_without_gpu.py")]
    lines = subprocess.check_output(command, env=environment, text=True, timeout=600).splitlines()
    assert len(lines) == 2
    return sorted(map(json.loads, lines), key=len, reverse=True)


def compilations(workers):
    """Less those of the config that cannot be compiled, which leaves nothing in the cache."""
    return [each for worker in workers for each in worker["compiled"] if each["block"] != 64]


def test_two_workers_compile_each_config_once_and_none_that_was_pruned(workers):
    assert sorted(each["block"] for each in compilations(workers)) == [16, 32]


def test_configs_are_compiled_in_threads_where_triton_allows_it(workers):
    allowed = (Path(find_spec("triton").origin).parent / "runtime/_async_compile.py").exists()
    assert [each["in_thread"] for each in compilations(workers)] == [allowed] * 2


def test_allocations_are_still_guarded_afterwards(workers):
    assert [worker["watched"] for worker in workers] == [True, True]


def test_a_run_launches_each_config_several_times_in_each_worker(workers):
    for worker in workers:
        assert worker["run"].keys() == {"16", "32"}
        assert all(8 <= count <= 12 for count in worker["run"].values())


@pytest.mark.parametrize("purpose", ["bench", "stored"])
def test_a_choice_that_is_timed_or_stored_gets_the_full_time(workers, purpose):
    assert min(workers[0][purpose].values()) >= 125
