"""A kernel form from another package."""

from opspec.backends import timing
from opspec.backends.protocol import Backend
from opspec.verdict import skip

METHOD = Backend("method", "vendor:Method", options={"times": {"type": "integer"}}, pointers=True, compiles=True)


class Method:
    def __init__(self, form, device):
        if form.target == "absent":
            raise skip("no such method")
        self.name, self.times = form.target, form.options.get("times", 1)

    def bind(self, call):
        def launch():
            timing.stand_in = "a simulator"
            call.outputs["out"].copy_(getattr(call.inputs["x"], self.name)() * self.times)

        return launch
