"""A package outside opspec adds a kernel form."""


def test_a_form_comes_through_an_entry_point(project):
    project.write("site/vendor-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: vendor\nVersion: 1.0\n")
    project.write(
        "site/vendor-1.0.dist-info/entry_points.txt",
        """
        [opspec.backends]
        method = vendor:METHOD
        broken = vendor:MISSING
        """,
    )
    project.write(
        "site/vendor.py",
        """
        from opspec.backends.protocol import Backend

        METHOD = Backend("method", "vendor:Method", options={"times": {"type": "integer"}})

        class Method:
            def __init__(self, form, device):
                self.name, self.times = form.target, form.options.get("times", 1)

            def bind(self, call):
                return lambda: getattr(call.inputs["x"], self.name)() * self.times
        """,
    )
    project.write(
        "abs.yaml",
        """
        op: abs
        golden: 2 * x.abs()
        shapes: [[37]]
        variants: []
        kernels:
          right: {method: abs, times: 2}
          wrong: {method: neg, times: 2}
        """,
    )
    run = project.run("abs.yaml", env={"PYTHONPATH": str(project.path / "site")})
    assert run.statuses(kernel="right") == {"pass"}
    assert run.kinds(kernel="wrong") == {"mismatch"}
    assert "ignores the kernel form vendor:MISSING" in run.err
    assert project.opspec("list", "abs.yaml").code == 2
