"""Projects that pip builds, and other installed copies."""

import subprocess
import sys
import zipfile

import pytest
from support import MAKEFILE, SOURCES, only

from wt_build.sandbox.python import environments_written_by

MODULE = """#include <Python.h>
#include "hot.h"
static PyObject *run(PyObject *self, PyObject *rounds) {
    return PyLong_FromLong(work(PyLong_AsLong(rounds), 4001));
}
static PyMethodDef methods[] = {{"run", run, METH_O}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "mixing", 0, -1, methods};
PyMODINIT_FUNC PyInit_mixing(void) { return PyModule_Create(&module); }
"""
PYPROJECT = """[build-system]
requires = ["{}"]
build-backend = "{}"
[project]
name = "mixing"
version = "1"
"""
BACKENDS = {
    "setuptools": {
        "pyproject.toml": PYPROJECT.format("setuptools", "setuptools.build_meta"),
        "setup.py": """from setuptools import Extension, setup
setup(ext_modules=[Extension("mixing", ["module.c", "hot.c"], extra_compile_args=["-O2"])])""",
    },
    "meson-python": {
        "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
        "meson.build": """project('mixing', 'c')
python = import('python').find_installation(pure: false)
python.extension_module('mixing', 'module.c', 'hot.c', install: true, c_args: '-O2')""",
    },
    "scikit-build-core": {
        "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(mixing C)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
python_add_library(mixing MODULE module.c hot.c WITH_SOABI)
target_compile_options(mixing PRIVATE -O2)
install(TARGETS mixing DESTINATION .)""",
    },
}
RUN = "python -c 'import mixing; print(mixing.run(30000))'"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_wheel_gets_the_measured_code_and_the_environment_stays_as_it_was(project, backend):
    environment = project.outside / "environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    path = project.run("echo $PATH").stdout.strip()
    project.env = {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{path}"}
    if backend == "meson-python":
        project.env["CC"] = "cc"  # Or Meson would use this machine's own sccache server.
    settings = f'build = "pip install ."\nrun = "{RUN}"\n' + only("level", "lto", "pgo")
    project.write(SOURCES | BACKENDS[backend] | {"module.c": MODULE, "warmtuner.toml": settings})
    (project / "main.c").unlink()
    result = project.tune("--budget 70s")
    assert (result["outcome"], list(result["hot"]), result["notes"]) == ("tuned", ["hot.c"], [])
    assert not list(environment.rglob("mixing*"))
    built = project.run("warmtuner exec -- pip wheel -q . -w dist", env={"WARMTUNER": "strict"})
    assert "warmtuner" not in built.stderr
    with zipfile.ZipFile(next((project / "dist").iterdir())) as wheel:
        (library,) = (wheel.extract(n, project.outside) for n in wheel.namelist() if ".so" in n)
    assert project.is_measured(library)


def test_trials_are_never_installed_into_the_machines_own_python(project):
    project.with_program().tool("pip", "exit 0")
    project.env["VIRTUAL_ENV"] = ""
    assert "virtual environment" in project.refuses("--build 'pip install .' --run ./app")


@pytest.mark.parametrize(
    ("command", "installs"),
    [
        ("python3 -m pip -q install .", True),
        ("make&&pip3 install -e .", True),
        ("python setup.py install", True),
        ("pip install --target out .", False),
        ("make PYTHON=python3 install", False),
        ("make -C python install", False),
    ],
)
def test_only_an_install_by_python_takes_in_the_environment(
    tmp_path, monkeypatch, command, installs
):
    (tmp_path / "pyvenv.cfg").touch()
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path))
    assert (tmp_path in environments_written_by([command], [])) == installs


def test_hot_code_is_found_in_an_installed_and_stripped_library(project):
    rules = """install: main.o hot.o
\t$(CC) -shared hot.o -o libhot.so
\t$(CC) main.o -L. -lhot -Wl,-rpath,'$$ORIGIN' -o app
\tmkdir -p stage && install -s app libhot.so stage
"""
    project.with_program(only("level")).write({"Makefile": f"{MAKEFILE}CFLAGS += -fPIC\n{rules}"})
    result = project.tune("--build 'make install' --run stage/app --budget 20s")
    assert (result["outcome"], list(result["hot"])) == ("tuned", ["hot.c"])
    project.run(result["rebuild"])
    assert project.is_measured("stage/libhot.so")
