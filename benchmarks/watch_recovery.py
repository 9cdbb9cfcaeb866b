"""How soon `warmtuner watch` has Lua's gain back after a one-line edit of a hot file."""

import argparse
import signal
import subprocess
import time
from typing import Any

from harness import figure, fresh_folder, once, print_table, ratio, shell, time_trees, tune
from programs import PROGRAMS

LUA = PROGRAMS["lua"]
# A new branch in the interpreter's loop, so that its PGO data no longer fits.
LINE = "  int trap;\n#if LUA_USE_JUMPTABLE\n"
EDITED = LINE.replace("trap;", "trap; if (ci == NULL) return;")


def measure(budget: str) -> dict[str, Any]:
    folder = fresh_folder("watch")
    trees = {arm: LUA.unpack("lua", folder / arm) for arm in ("own", "control", "renewed")}
    watched, source = trees["renewed"], trees["renewed"] / "src/lvm.c"
    first = tune(watched, "--build", LUA.build, "--run", LUA.run, "--budget", budget)
    text = source.read_text()
    assert text.count(LINE) == 1
    with subprocess.Popen(
        ["warmtuner", "watch"], cwd=watched, stdout=subprocess.PIPE, text=True
    ) as watch:
        assert watch.stdout and "Watching" in watch.stdout.readline()
        edited_at = time.monotonic()
        for tree in trees.values():
            (tree / "src/lvm.c").write_text(text.replace(LINE, EDITED))
        said = watch.stdout.readline() + watch.stdout.readline()
        seconds = time.monotonic() - edited_at
        watch.send_signal(signal.SIGINT)
    if "Renewed" not in said:
        raise SystemExit(said)
    for arm, tree in trees.items():
        shell(first["rebuild"] if arm == "renewed" else LUA.build, tree)
    shell(f"warmtuner show {LUA.binary}", watched)
    times = time_trees(trees, LUA.run, rounds=20)
    speedups = {arm: ratio(times["own"], times[arm]) for arm in ("control", "renewed")}
    return {"first": first, "said": said, "seconds": seconds} | speedups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="5m")
    found = once("watch-recovery", lambda: measure(parser.parse_args().budget))
    first = found["first"]
    rows = [
        [
            "First tuning, as reported",
            f"{first['wall']:.0f} s",
            figure([first["speedup"], *first["interval"]]),
        ],
        ["From the edit to the new lock", f"{found['seconds']:.0f} s", figure(found["renewed"])],
        ["Control", "", figure(found["control"])],
    ]
    print_table(["", "Time", "Speedup"], rows)


if __name__ == "__main__":
    main()
