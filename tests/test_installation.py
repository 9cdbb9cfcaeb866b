"""The wheel works away from the checkout, and `doctor` says what a machine lacks."""

import shutil
import sys
import sysconfig
from pathlib import Path

from support import only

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


def test_doctor_lists_everything_missing_at_once(project):
    assert "MISSING" not in project.run("warmtuner doctor").stdout
    report = project.run([shutil.which("warmtuner"), "doctor"], status=1, env={"PATH": "/nowhere"})
    for fix in ("install gcc", "install binutils", "install linux-perf", "install make", "PATH="):
        assert fix in report.stdout
