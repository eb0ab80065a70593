"""A worker is replaced when a function has been rebound, which on a GPU costs a context and the library's import."""

import subprocess
import sys
import sysconfig

EXTENSION = """
    #include <Python.h>
    static PyObject *launch(PyObject *self, PyObject *args) { Py_RETURN_NONE; }
    static PyMethodDef methods[] = {{"launch", launch, METH_VARARGS}, {"other", launch, METH_VARARGS}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "launcher", NULL, -1, methods};
    PyMODINIT_FUNC PyInit_launcher(void) { return PyModule_Create(&module); }
"""
SCRIPT = """
    import importlib.util, shutil, sys
    from opspec.expr import originals

    def load(path):
        return importlib.util.module_from_spec(importlib.util.spec_from_file_location("launcher", path))

    load("./first.so")
    module = load(shutil.copy("first.so", "./second.so"))
    originals.note(sys.modules.items())
    before = module.launch
    load("./first.so")
    print(module.launch is not before, originals.any_rebound())
    module.launch = module.other
    print(originals.any_rebound())
"""


def test_loading_an_extension_again_rebinds_nothing(project):
    source = project.write("launcher.c", EXTENSION)
    build = ["cc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", source, "-o", "first.so"]
    subprocess.run(build, cwd=project.path, check=True)
    printed = subprocess.check_output([sys.executable, project.write("load.py", SCRIPT)], cwd=project.path, text=True)
    assert printed.split() == ["True", "False", "True"]
