"""docs/serving.md, followed from its test to its mended kernel."""

import re
import subprocess
import sys


def test_the_specs_find_the_fault_that_the_test_misses(project, root):
    page = (root / "docs/serving.md").read_text(encoding="utf-8")
    kernel, test, mend = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    specs = "---\n".join(re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S))
    project.write("kernels.py", kernel)
    project.write("mended.py", kernel.replace("    return", mend + "    return"))
    project.write("test_paged.py", test)
    project.write("faulty.yaml", specs)
    project.write("mended.yaml", specs.replace("kernels.py", "mended.py").replace("op: ", "op: mended_"))
    assert "8 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=project.path, text=True)
    run = project.run(".", "--variant", "base", "--dtype", "float16", "-j", 1)
    for op in ("paged_decode", "my_decode"):
        assert run.statuses(op=op) - {"skip"} == {"fail"}
        assert run.statuses(op=f"mended_{op}") - {"skip"} == {"pass"}
    assert "out is NaN where the golden is not" in run.where(op="paged_decode")[0]["message"]
