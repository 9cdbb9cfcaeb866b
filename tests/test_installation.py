"""The wheel works away from the checkout, and `doctor` says what a machine lacks."""

import shutil
import sys
import sysconfig
from pathlib import Path

from support import SHIM_PYTHON, only

CHECKOUT = Path(__file__).parent.parent


def test_the_wheel_tunes_and_builds(project, tmp_path):
    home = tmp_path / "an environment"
    project.run([sys.executable, "-m", "venv", "--without-pip", str(home)])
    project.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", str(tmp_path), str(CHECKOUT)]
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 20 << 20
    pip = [sys.executable, "-m", "pip", "--python", f"{home}/bin/python"]
    project.run([*pip, "install", "--no-deps", "--no-index", str(wheel)])
    # The libraries are borrowed from this environment; its editable WarmTuner is not.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    project.env["PATH"] = f"{home}/bin:/usr/bin:/bin"
    module = Path(project.run("warmtuner cmake-dir").stdout.strip())
    assert module.is_relative_to(home)
    assert (module / "WarmTuner.cmake").exists()
    project.run(project.with_program(only("level")).tune()["rebuild"])
    assert project.is_measured("app")
    assert "-O3" in project.run("warmtuner export").stdout


def test_the_shim_runs_under_python_3_11(project, tmp_path):
    python = SHIM_PYTHON
    assert project.run([python, "-V"]).stdout.startswith("Python 3.11.")
    prefix = tmp_path / "prefix"
    package = prefix / "lib/python3.11/site-packages/wt_build"
    for part in ("core", "shim"):
        shutil.copytree(CHECKOUT / "wt_build" / part, package / part)
    shutil.copy(CHECKOUT / "wt_build/__init__.py", package)
    shim = shutil.copytree(CHECKOUT / "bin", prefix / "bin") / "wt-shim"
    shim.write_text(shim.read_text().replace("#!python", f"#!{python}"))
    modules = ", ".join(f"wt_build.{f.parent.name}.{f.stem}" for f in package.glob("*/[a-z]*.py"))
    project.run([python, "-S", "-c", f"import {modules}"], cwd=package.parent)
    project.with_program("harvest = true").give_profile("CC=wt-cc make", {"level": "3"})
    project.run(f"make clean && WARMTUNER=strict CC={prefix}/bin/wt-cc make")
    assert [r.injected for r in project.records() if r.unit] == [["-O3"], ["-O3"]]


def test_without_catboost_only_the_predictor_is_lost(project):
    (project.outside / "sitecustomize.py").write_text("import sys; sys.modules['catboost'] = None")
    project.with_program().env["PYTHONPATH"] = str(project.outside)
    for step in ("predict hot.c", "export", "train x.csv", "evaluate x.csv"):
        (line,) = project.run(f"warmtuner inline {step}", status=1).stderr.splitlines()
        assert "Python 3.14" in line
    assert "call sites" in project.run("warmtuner inline harvest --build make -o x.csv").stdout


def test_doctor_lists_everything_missing_at_once(project):
    assert "MISSING" not in project.run("warmtuner doctor").stdout
    report = project.run([shutil.which("warmtuner"), "doctor"], status=1, env={"PATH": "/nowhere"})
    for fix in ("install gcc", "install binutils", "install linux-perf", "install make", "PATH="):
        assert fix in report.stdout
