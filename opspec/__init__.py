"""Test tensor kernels from YAML. `__all__` is the whole public API; it is imported when first used."""

from typing import TYPE_CHECKING

__all__ = [
    "Result",
    "Results",
    "RunError",
    "Spec",
    "SpecError",
    "assert_matches",
    "load_catalog_op",
    "load_specs",
    "read_dump",
    "read_results",
    "run_specs",
    "write_report",
]

if TYPE_CHECKING:
    from opspec.api import (
        Result,
        Results,
        RunError,
        Spec,
        SpecError,
        load_catalog_op,
        load_specs,
        read_dump,
        read_results,
        run_specs,
        write_report,
    )
    from opspec.matching.assertion import assert_matches
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'opspec' has no attribute {name!r}")
        if name == "assert_matches":  # the one name that needs torch
            from opspec.matching.assertion import assert_matches

            return assert_matches
        from opspec import api

        return getattr(api, name)

    def __dir__():
        return [*globals(), *__all__]
