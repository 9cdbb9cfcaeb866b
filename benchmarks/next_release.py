"""Tunes one release of each program, and builds the next: untouched, renewed and tuned afresh.

The hand recipe, -O3 with LTO, is given the PGO data of the earlier release too.
"""

import argparse
import json
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit
from comparison.recipes import build_by_hand
from comparison.stand import Stand
from harness import RESULTS, figure, fresh_folder, once, print_table, ratio, shell, tune
from programs import PROGRAMS, Program
from two_modes import TWO_MODES

SUITES = "bookworm", "trixie"
RELEASED = {
    "lua": (TWO_MODES["lua"], "src/lua"),
    "xz": (TWO_MODES["xz"], "src/xz/xz"),
    "mujs": (TWO_MODES["mujs"], "build/release/mujs"),
    "gzip": (PROGRAMS["gzip"], "gzip"),
}
ARMS = ("control", "stale by hand", "untouched", "renewed", "fresh")


def prepared(name: str, program: Program, suite: str) -> Path:
    folder = program.unpack(name, fresh_folder(f"{name}-{suite}") / name, suite)
    shell(program.configure, folder)
    (folder / "warmtuner.toml").write_text(
        tomlkit.dumps({"build": program.build, "run": program.run})
    )
    return folder


def move_on(stand: Stand, pattern: str) -> Path:
    """Puts the next release in the tree's place, with only these of the old files."""
    files = (path for path in stand.tree.glob(pattern) if path.is_file())
    kept = {path: path.read_bytes() for path in files}
    stand.reset()
    for path, data in kept.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return stand.tree


def measure(name: str, args: argparse.Namespace) -> dict[str, Any]:
    (program, product), place = RELEASED[name], RESULTS / "next-release" / name
    old, new = (Stand(prepared(name, program, suite), place, [product]) for suite in SUITES)
    tuned_build, budget = f"warmtuner exec -- {program.build}", ["--budget", args.budget]

    first = tune(old.reset(), *budget)
    profile = shutil.copytree(
        old.tree, fresh_folder(f"{name}-profile"), dirs_exist_ok=True, ignore=_all_but_the_profile
    )
    shell(tuned_build, shutil.copytree(profile, new.reset(), dirs_exist_ok=True))
    new.keep("untouched")
    started = time.monotonic()
    tree = shutil.copytree(profile, new.reset(), dirs_exist_ok=True)
    renewed = json.loads(shell("warmtuner renew --json || test $? = 4", tree))
    renewed["wall"] = time.monotonic() - started
    shell(tuned_build, tree)
    new.keep("renewed")
    fresh = tune(new.reset(), *budget)
    shell(tuned_build, new.tree)
    new.keep("fresh")
    after_training = partial(move_on, new, "**/*.gcda")
    build_by_hand("-O3 LTO PGO", program.build, program.run, old.reset(), after_training)
    new.keep("stale by hand")
    shell(program.build, new.reset())
    for arm in ("own", "control"):
        new.keep(arm)
    times = new.time(["own", *ARMS], program.run, args.rounds)
    return {"first": first, "renewed": renewed, "fresh": fresh, "times": times}


def _all_but_the_profile(folder: str, names: list[str]) -> list[str]:
    return [
        name for name in names if not (name.startswith("warmtuner.") or "warmtuner.pgo" in folder)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(RELEASED))
    parser.add_argument("--budget", default="90s")
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    rows = []
    for name in args.programs:
        found = once(f"next-release/{name}", partial(measure, name, args))
        speedups = (figure(ratio(found["times"]["own"], found["times"][arm])) for arm in ARMS)
        seconds = (f"{found[step]['wall']:.0f} s" for step in ("renewed", "fresh"))
        rows.append([name, *speedups, *seconds])
    print_table(["Speedup of the next release", *ARMS, "renewing", "tuning"], rows)


if __name__ == "__main__":
    main()
