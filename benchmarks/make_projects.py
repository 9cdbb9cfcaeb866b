"""Tunes Lua, bzip2 and lz4, and measures the ordinary tuned build beside a hand-made recipe."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from comparison.recipes import build_by_hand
from harness import figure, fresh_folder, once, print_table, ratio, shell, time_trees, tune
from programs import PROGRAMS

from wt_build.core.decisions import Decision, needing_plugin
from wt_build.core.profile import read_profiles, write_profiles


def build_without_narrow_decisions(report: dict[str, Any], tuned: Path, tree: Path) -> bool:
    """The winner less its per-function options and call sites. False if it has none."""
    narrow = {
        d
        for d in needing_plugin(frozenset(Decision(*d) for d in report["decisions"]))
        if d.option != "clones"
    }
    if narrow:
        shutil.copytree(tuned, tree, symlinks=True)
        profile = read_profiles(tree)[0]
        profile.decisions -= narrow
        write_profiles(tree, [profile])
        shell(report["rebuild"], tree)
    return bool(narrow)


def measure(name: str, budget: str, rounds: int) -> dict[str, Any]:
    program, folder = PROGRAMS[name], fresh_folder(name)
    trees = {arm: folder / arm for arm in ("own", "control", "hand", "tuned")}
    shell(f"{program.configure} && {program.build} -j2", program.unpack(name, trees["own"]))
    for arm in ("control", "hand", "tuned"):
        shutil.copytree(trees["own"], trees[arm], symlinks=True)
    build_by_hand("-O3 LTO PGO", program.build, program.run, trees["hand"])
    report = tune(
        trees["tuned"], "--build", program.build, "--run", program.run, "--budget", budget
    )
    if report["outcome"] == "tuned":
        shell(f"{report['rebuild']} && warmtuner show {program.binary}", trees["tuned"])
    if build_without_narrow_decisions(report, trees["tuned"], folder / "coarse"):
        trees["coarse"] = folder / "coarse"
    first, second = (time_trees(trees, line, rounds) for line in (program.run, program.second))
    return {
        "report": report,
        "first": {arm: ratio(first["own"], first[arm]) for arm in list(trees)[1:]},
        "second": {arm: ratio(second["own"], second[arm]) for arm in list(trees)[1:]},
        "narrow": ratio(first["coarse"], first["tuned"]) if "coarse" in trees else None,
        "over_hand": ratio(first["hand"], first["tuned"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=["lua", "bzip2", "lz4"])
    parser.add_argument("--budget", default="5m")
    parser.add_argument("--rounds", type=int, default=50)
    args = parser.parse_args()
    rows = []
    for name in args.programs:
        found = once(f"make-{name}", lambda name=name: measure(name, args.budget, args.rounds))
        report, seconds = found["report"], found["report"]["seconds"]
        rows.append(
            [
                name,
                figure([report["speedup"], *report["interval"]]),
                figure(found["first"]["tuned"]),
                f"{found['first']['control'][0]:.3f}",
                figure(found["second"]["tuned"]),
                f"{found['first']['hand'][0]:.3f}",
                f"{found['second']['hand'][0]:.3f}",
                figure(found["over_hand"]),
                figure(found["narrow"]) if found["narrow"] else "none kept",
                report["trials"],
                f"{report['wall']:.0f} s",
                f"{1 - seconds['commands'] / report['wall']:.1%}",
            ]
        )
    heading = [
        "Program",
        "Reported",
        "Independent",
        "Control",
        "Second input",
        "By hand",
        "By hand, second input",
    ]
    print_table(
        [*heading, "Tuned over by hand", "From functions and calls", "Trials", "Wall", "Overhead"],
        rows,
    )


if __name__ == "__main__":
    main()
