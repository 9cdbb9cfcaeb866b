"""The user's tree is safe, with and without mount namespaces."""

import os
import signal
import time

import pytest
from support import MAKEFILE, Project, is_running, only, wait_until

SELF_REFERRING = """HERE = {root}
app: main.c libhot.so
\t$(CC) -O2 -MD -MF $(HERE)/app.d -save-temps=obj main.c \\
	-L$(HERE) -lhot -Wl,-rpath,$(HERE) -o $(HERE)/app
libhot.so: hot.c
\t$(CC) -O2 -fPIC -shared $(HERE)/hot.c -o $(HERE)/libhot.so
clean:
\trm -f $(HERE)/app alias/libhot.so
"""
# A user namespace in which no further namespace can be made, as in a container.
FORBID = (
    "unshare -r sh -c 'for kind in mnt user; do "
    'echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"\' - '
)


def namespaces_work(project):
    return project.run("unshare -rm true", status=None).returncode == 0


@pytest.mark.parametrize("isolation", ["namespace", "copy"])
def test_a_tree_that_points_at_itself_is_untouched(project, isolation):
    project.with_program(only("level"))
    project.write({"Makefile": SELF_REFERRING.format(root=project.root)})
    (project / "alias").symlink_to(project.root)
    (project.root.parent / "rounds").write_text("12000")
    project.run("make")
    if isolation == "namespace" and not namespaces_work(project):
        pytest.skip("this machine forbids namespaces")
    front = FORBID if isolation == "copy" and namespaces_work(project) else ""
    before = project.state()
    run = f"'{project.root}/app $(cat ../rounds) > {project.root}/out'"
    printed = project.run(f"{front}warmtuner tune --json --budget 40s --run {run}").stdout
    assert f'"isolation": "{isolation}"' in printed
    assert '"outcome": "tuned"' in printed  # So the trial's library was timed, not the original.
    assert project.state() == before
    project.run("make clean && CC=wt-cc make")
    assert project.is_measured("libhot.so")


def test_without_namespaces_an_escaped_path_is_refused_before_anything_runs(tmp_path):
    project = Project(tmp_path / "my project").with_program('isolation = "copy"')
    escaped = str(project.root).replace(" ", "\\ ")
    project.write({"Makefile": f"all:\n\ttouch {escaped}/ran\n"})
    assert "Nothing was run" in project.refuses("--run ./app")


def test_without_namespaces_an_outside_script_that_names_the_tree_is_refused(project):
    script = project.with_program('isolation = "copy"').tool("build", f"cd {project.root} && make")
    assert "Nothing was run" in project.refuses(f"--build {script} --run ./app")


def test_a_build_that_writes_objects_outside_is_refused(project):
    project.with_program().write(
        {"Makefile": f"all:\n\t$(CC) -O2 -c hot.c -o {project.outside}/x.o"}
    )
    assert "inside the project" in project.refuses("--run ./app")
    assert not (project.outside / "x.o").exists()


def start_tuning(project, budget="100s"):
    command = ["warmtuner", "tune", "--json", "--run", "./app", "--budget", budget]
    return project.start(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


def journal(project):
    return "".join(path.read_text() for path in project.root.glob(".warmtuner/trials/*"))


def test_ctrl_c_confirms_and_keeps_the_best_so_far(project):
    tuning = start_tuning(project.with_program(), budget="1h")
    wait_until(lambda: '"incumbent": [' in journal(project))
    assert "another `warmtuner tune`" in project.run("warmtuner tune", status=1).stderr
    tuning.send_signal(signal.SIGINT)
    printed, _ = tuning.communicate(timeout=200)
    assert tuning.returncode == 0
    assert '"outcome": "tuned"' in printed
    assert '"interrupted": true' in printed
    assert project.profile.decisions


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_stops_everything_and_the_next_run_resumes(project, number):
    project.with_program(only("level", "unroll-loops", "tracer"))
    pid_file, scratch = project.outside / "pid", project.outside / "tmp"
    scratch.mkdir()
    project.env["TMPDIR"] = str(scratch)
    project.spy(f'case "$*" in *hot.c*-ftracer*) echo $$ > {pid_file}; exec sleep 100;; esac')
    before = project.state()
    tuning = start_tuning(project)
    wait_until(lambda: pid_file.exists() and pid_file.read_text())
    finished = journal(project).count('"candidate"')
    while tuning.poll() is None:  # Ctrl-C takes two.
        tuning.send_signal(number)
        time.sleep(0.5)
    wait_until(lambda: not is_running(int(pid_file.read_text())) and not os.listdir(scratch))
    assert project.state() == before
    assert not (project / "warmtuner.lock").exists()
    result = project.spy().tune("")
    assert result["resumed_trials"] == finished > 0
    assert result["outcome"] == "tuned"


def test_a_changed_header_or_define_starts_the_trials_anew(project):
    project.with_program(only("level")).tune()
    project.write({"Makefile": MAKEFILE.replace("-O2", "-O2 -DNEW")})
    assert project.tune("")["resumed_trials"] == 0
    project.write({"hot.h": "unsigned work(int, int) __attribute__((aligned(4096)));"})
    assert project.tune("")["resumed_trials"] == 0


def test_nothing_is_compiled_while_a_run_is_timed(project):
    busy, overlap = project.outside / "busy", project.outside / "overlap"
    busy.mkdir()
    project.with_program(only("level", "unroll-loops", "tracer", "web"))
    project.spy(names=["gcc", "cc"]).tool(
        "gcc", f'touch {busy}/$$; /usr/bin/gcc "$@"; status=$?; rm {busy}/$$; exit $status'
    )
    result = project.tune(f"--run 'ls {busy} >> {overlap}; ./app; ls {busy} >> {overlap}'")
    assert result["trials"] > 4
    assert overlap.read_text() == ""
