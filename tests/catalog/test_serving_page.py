"""docs/serving.md, followed from its test to its mended kernel."""

import re
from itertools import product


def test_the_specs_find_the_fault_that_the_test_misses(project, root):
    page = (root / "docs/serving.md").read_text(encoding="utf-8")
    kernel, test, mend = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    specs = "---\n".join(re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S))
    project.write("kernels.py", kernel)
    project.write("mended.py", kernel.replace("    return", mend + "    return"))
    project.write("test_paged.py", test)
    project.write("faulty.yaml", specs)
    project.write("mended.yaml", specs.replace("kernels.py", "mended.py").replace("op: ", "op: mended_"))
    exec((kernel + test).replace("from kernels import paged_decode", ""), scope := {})
    for lens, page_size, dtype in product(*(mark.args[1] for mark in reversed(scope["test_paged_decode"].pytestmark))):
        scope["test_paged_decode"](lens, page_size, dtype)
    run = project.run(".", "--variant", "base", "--dtype", "float16", "-k", "PAGE=16", "-j", 1)
    for op in ("paged_decode", "my_decode"):
        assert run.statuses(op=op) - {"skip"} == {"fail"}
        assert run.statuses(op=f"mended_{op}") - {"skip"} == {"pass"}
    assert "out is NaN where the golden is not" in run.where(op="paged_decode")[0]["message"]
