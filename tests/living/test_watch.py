"""`warmtuner watch`."""

import signal
import time
from pathlib import Path

import pytest
from support import HOT, only, wait_until
from watchdog.events import EventsLostEvent

from wt_build.core.errors import UserError
from wt_build.watch.inputs import Inputs
from wt_build.watch.refresh import refresh
from wt_build.watch.watcher import Watcher

SETTINGS = 'run = "./app"\nbudget = "20s"\npolicy = "none"\nharvest = true\n'
WAITING = "Waiting for edits."


def processor_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))


def test_it_follows_edits_a_broken_build_and_a_branch_switch(project):
    project.with_program(SETTINGS + only("level", "pgo") + "pin = { pgo = true }\n")
    project.write({".gitignore": "app\n*.o\n"}).run(project.tune("")["rebuild"])
    git = "git -c user.name=t -c user.email=t@example.org"
    project.run(f"git init -qb first && git add . && {git} commit -qm first")
    first, log = project.profile, project.outside / "log"
    with log.open("w") as file:
        watch = project.start(["warmtuner", "watch", "--budget", "3s"], stdout=file, stderr=file)

    def after(action):
        seen = log.read_text()
        action()
        wait_until(
            lambda: WAITING in log.read_text().removeprefix(seen) or watch.poll() is not None
        )
        return log.read_text().removeprefix(seen)

    try:
        wait_until(lambda: "Watching" in log.read_text())
        said = after(lambda: project.write({"hot.c": HOT + "not C"}))
        assert "the build `make` failed" in said
        assert project.profile == first

        edit = "static unsigned next(unsigned sum) { return sum & 1 ? sum * 31 : sum + 1; }\n"
        said = after(lambda: project.write({"hot.c": edit + HOT.replace("sum * 31", "next(sum)")}))
        assert "Renewed in" in said
        assert "Retuning hot.c." in said
        renewed = project.profile
        assert not renewed.stale_parts(project.root)
        changed = {
            n[:3] for n, u in renewed.units.items() if u.facts["pgo"] != first.units[n].facts["pgo"]
        }
        assert changed == {"hot"}
        assert any("next/" in (record.remarks or "") for record in project.records())

        # Builds, editors' files and saving without a change are no edits.
        seen = log.read_text()
        project.run("make clean && CC=wt-cc WARMTUNER=strict make")
        assert project.is_measured("app")
        project.write(
            {
                ".hot.c.swp": "",
                "hot.c~": "",
                ".#hot.c": "",
                "hot.h": (project / "hot.h").read_text(),
            }
        )
        ticks = processor_ticks(watch.pid)
        project.run("sleep 2")
        assert log.read_text() == seen
        assert processor_ticks(watch.pid) - ticks <= 2

        switch = f"git add . && {git} commit -qm second && git switch -q --orphan empty"
        assert "There is no profile here" in after(lambda: project.run(switch))
        assert not (project / "warmtuner.lock").exists()
        said = after(lambda: project.run("git switch -q first"))
        assert "is up to date" in said
        assert project.profile == renewed
    finally:
        watch.send_signal(signal.SIGINT)
        status = watch.wait(30)
    assert status == 0
    assert "Traceback" not in log.read_text()


def test_lost_events_and_another_lock_are_noticed(project):
    project.with_program().give_profile("make CC=wt-cc", {"level": "3"})
    watcher, inputs = Watcher(project.root, None), Inputs(project.root)
    project.write({"hot.h": "edited with no event"})
    assert watcher._next_edit(inputs) == [str(project / "hot.h")]

    inputs, watcher._next_poll = Inputs(project.root), time.monotonic() + 1000
    watcher._child = object()
    project.write({"warmtuner.lock": "the refresh's", ".warmtuner/written.lock": "the refresh's"})
    assert watcher._poll(inputs) == []
    project.write({"warmtuner.lock": "pulled"})
    watcher._next_poll = time.monotonic() + 1000
    watcher.dispatch(EventsLostEvent(str(project.root), is_directory=True))
    assert watcher._next_edit(inputs) == [str(project / "warmtuner.lock")]


def test_a_save_that_breaks_the_tuned_build_costs_no_profile(project, monkeypatch):
    project.with_program(SETTINGS).give_profile("make CC=wt-cc", {"level": "3"})
    project.spy('case "$*" in *hot.c*-O3*) set -- "$@" -include wrong.h;; esac')
    wrong = '__attribute__((constructor)) static void start(void) { __builtin_puts("oops"); }'
    project.write({"wrong.h": wrong, "hot.c": HOT + "int edited;"})
    before = project.state(ignoring=(".warmtuner",))
    monkeypatch.setenv("PATH", project.env["PATH"])
    with pytest.raises(UserError, match="a build with it now gives wrong output"):
        refresh(project.root, None)
    assert project.state(ignoring=(".warmtuner",)) == before


def test_build_folders_are_not_inputs(project):
    project.with_program().write({"out/CMakeCache.txt": "", "out/made.c": "", "lib/own.hpp": "a"})
    inputs = Inputs(project.root)
    names = {Path(path).name for path in inputs.checksums}
    assert "own.hpp" in names and "made.c" not in names
    project.run("rm -r lib && touch out/more.c new.h")
    assert inputs.edited(str(project / "lib"), is_folder=True) == [str(project / "lib/own.hpp")]
    assert inputs.is_new_input(str(project / "new.h"))
    assert not inputs.is_new_input(str(project / "out/more.c"))
