"""What a backend tells `opspec bench` about a launch."""

from __future__ import annotations

from opspec.backends.protocol import Form
from opspec.backends.python import framework_of

# A launch that spends its time on something other than the kernel names that here, to complete "the time of ...".
stand_in: str | None = None


def on_torch_stream(form: Form) -> bool:
    """Whether events on torch's stream can bracket its work."""
    return framework_of(form) == "torch"
