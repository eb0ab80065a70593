import pytest


@pytest.fixture(scope="session")
def times():
    """The times in a run's report, by id."""

    def of(run, **fields):
        return {case["id"]: case["extra"]["bench"] for case in run.where(**fields) if case["extra"]}

    return of
