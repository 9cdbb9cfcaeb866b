"""The shim as a process: status, signals, streams, environment and concurrency."""

import os
import pty
import shutil
import signal
import time

import pytest
from support import is_running, wait_until

from wt_build.core.files import write_whole
from wt_build.core.profile import lock_text

COMPILE = "wt-cc -O2 -Wall -c hot.c"


@pytest.fixture
def project(project):
    project.with_program().spy().give_profile(COMPILE, {"level": "3"})
    return project


@pytest.mark.parametrize(("ending", "status"), [("exit 1", 1), ("exit 4", 4), ("kill -9 $$", -9)])
def test_it_ends_as_the_compiler_does(project, ending, status):
    project.write({"warmtuner.toml": "harvest = true"}).spy(f'[ "$*" = -v ] || {ending}')
    project.run(COMPILE.split(), status=status)
    assert project.records() == []


def test_a_missing_compiler_gives_127_and_one_line(project):
    failed = project.run(COMPILE, status=127, env={"WARMTUNER_CC": "gcc-0"})
    assert failed.stderr.count("\n") == 1
    assert "gcc-0" in failed.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_compiler_and_is_not_retried(project, number):
    pid_file = project.outside / "pid"
    project.spy(f'[ "$*" = -v ] || {{ echo $$ > {pid_file}; exec sleep 100; }}')
    (project / "hot.o").unlink()
    before = project.state(ignoring=())
    shim = project.start(COMPILE.split(), preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: pid_file.exists() and pid_file.read_text())
    shim.send_signal(number)
    assert shim.wait() == -number
    assert not is_running(int(pid_file.read_text()))
    assert len(project.calls()) == 1
    assert project.state(ignoring=()) == before


def test_diagnostics_match_gccs_on_a_terminal_and_in_json(project):
    project.write(
        {"w.c": "int f(void) { int unused; return 0; }", "warmtuner.toml": "harvest=true"}
    )
    project.give_profile("wt-cc -O2 -c w.c", {"level": "3"})

    def on_terminal(compiler):
        reader, terminal = pty.openpty()
        project.start(f"{compiler} -O2 -Wall -c w.c", stderr=terminal, env={"TERM": "xterm"}).wait()
        return os.read(reader, 10000)

    assert b"\x1b[" in on_terminal("wt-cc") == on_terminal("gcc")
    json = "-O2 -Wall -fdiagnostics-format=json -c w.c"
    shim, plain = project.run(f"wt-cc {json}"), project.run(f"gcc {json}")
    assert (shim.stdout, shim.stderr) == ("", plain.stderr)


@pytest.mark.parametrize("ctype", [[], ["LC_CTYPE=C"], ["LC_CTYPE="]])
def test_pythons_locale_and_signals_do_not_leak(project, ctype):
    project.spy('[ "$*" = -v ] || { echo "${LC_CTYPE-unset}"; grep SigIgn /proc/$$/status; }')
    bare = ["env", "-i", f"PATH={project.env['PATH']}", *ctype]
    shim, plain = (project.run([*bare, cc, "-O2", "-c", "hot.c"]) for cc in ("wt-cc", "gcc"))
    mask = 1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1
    assert shim.stdout.split("\n")[0] == plain.stdout.split("\n")[0]
    assert int(shim.stdout.split()[-1], 16) & mask == 0


def test_it_skips_itself_and_injects_once(project):
    links = project.outside / "links"
    links.mkdir()
    (links / "gcc").symlink_to(shutil.which("wt-cc"))
    env = {"CC": "wt-cc", "PATH": f"{links}:{project.env['PATH']}"}
    for line in (COMPILE, "wt-cc wt-cc gcc -O2 -c hot.c", "gcc -O2 -c hot.c"):
        project.run(line, env=env)
        assert [call.count("-O3") for call in project.calls()] == [1]


def test_a_ccache_link_that_leads_back_is_no_loop(project):
    first, second = project.outside / "1", project.outside / "2"
    for folder, target in ((first, "ccache"), (second, "wt-cc")):
        folder.mkdir()
        (folder / "gcc").symlink_to(shutil.which(target))
    project.run(COMPILE, env={"PATH": f"{first}:{second}:{project.env['PATH']}"})
    assert {call.count("-O3") for call in project.calls() if "hot.c" in call} == {1}


def test_a_real_loop_is_stopped(project):
    project.tool("gcc", 'exec wt-cc "$@"')
    assert "loop" in project.run(COMPILE, status=1).stderr


def test_it_starts_whatever_python_variables_the_build_sets(project):
    project.write({"os.py": "raise SystemExit(9)"})
    project.run(COMPILE, env={"PYTHONHOME": "/nowhere", "PYTHONPATH": str(project.root)})
    assert "-O3" in project.calls()[0]


def test_it_imports_nothing_slow(project):
    python = open(shutil.which("wt-shim")).readline()[2:].strip()  # noqa: SIM115
    imports = [
        project.run([python, "-IS", "-X", "importtime", shutil.which("wt-shim"), *line]).stderr
        for line in (["wt-cc", "", "--version"], ["wt-cc", "", "-O2", "-MD", "-c", "hot.c"])
    ]
    at_start, in_all = ({row.split("|")[-1].strip() for row in t.splitlines()} for t in imports)
    assert {
        n for n in in_all - at_start if not n.startswith(("wt_build.shim", "wt_build.core"))
    } <= {"zlib"}
    assert not {"wt_build.project", "wt_build.errors", "json", "subprocess"} & in_all


def test_a_link_of_20000_arguments(project):
    project.write({"warmtuner.toml": "harvest = true", "many.rsp": "e.o\n" * 20000, "e.c": ""})
    project.run("gcc -c e.c && wt-cc -O2 hot.c main.c @many.rsp -o app && ./app 1")
    assert project.records()[-1].args.count("e.o") == 20000


def test_a_checkout_that_cannot_be_written_builds_tuned(project):
    shutil.rmtree(project / ".warmtuner")
    project.write({".warmtuner": "in the way", "warmtuner.toml": "strict = true"})
    assert project.run(f"{COMPILE} -o {project.outside}/hot.o").stderr == ""
    assert "-O3" in project.calls()[0]


def test_parallel_compiles_lose_no_record_while_the_profile_is_replaced(project):
    names = [f"u{number}" for number in range(64)]
    project.write({f"{name}.c": f"int {name}(void) {{ return 1; }}" for name in names})
    build = f"make -B -j64 CC=wt-cc CFLAGS=-O2 {'.o '.join(names)}.o"
    old = project.give_profile(build, {"level": "3", "tracer": "on"})
    new = project.give_profile(build, {"web": "on", "gcse": "off"})
    project.write({"warmtuner.toml": "harvest = true"})
    make = project.start(build)
    while make.poll() is None:
        old, new = new, old
        write_whole(str(project / "warmtuner.lock"), lock_text([new]))
        time.sleep(0.005)
    assert (make.returncode, make.communicate()[1]) == (0, "")
    assert len(project.records()) == 64
    whole = (["-O3", "-ftracer"], ["-fno-gcse", "-fweb"])
    assert all(record.injected in whole for record in project.records())


def test_the_jobserver_reaches_an_lto_link(project):
    project.write({"Makefile": "app: main.o hot.o\n\t+$(CC) -O2 -o $@ $^\n"})
    project.give_profile("make -B CC=wt-cc CFLAGS=-O2", {"lto": "on"})
    project.spy(
        'case "$*" in *"-o app"*) fd=${MAKEFLAGS##*--jobserver-auth=}; fd=${fd%%,*}; '
        "case $fd in fifo:*) ;; *) [ -p /proc/$$/fd/$fd ] || exit 9;; esac; echo served;; esac"
    )
    made = project.run("make -B -j8 CC=wt-cc CFLAGS=-O2")
    assert ("served" in made.stdout, made.stderr) == (True, "")
    assert "-flto=auto" in project.calls()[-1]


def test_a_server_that_the_compiler_leaves_does_not_hold_up_the_build(project):
    project.with_program().give_profile("CC=wt-cc make", {"level": "3"})
    os.mkfifo(gate := project.outside / "gate")
    project.spy(f'[ "$*" = -v ] || {{ echo a warning >&2; cat {gate} > /dev/null & }}')
    try:
        assert project.run("wt-cc -O2 -c hot.c").stderr == "a warning\n"
    finally:
        gate.write_text("")
    assert "-O3" in project.calls()[-1]
