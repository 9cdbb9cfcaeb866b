"""Tunes a real project of each build system, rebuilds it tuned, and runs its own tests."""

import argparse
import re
from typing import Any

from harness import figure, fresh_folder, once, print_table, shell, tune
from programs import PROGRAMS

BUDGETS = {"zstd": "4m", "jq": "2m", "fribidi": "1m", "jsoncpp": "2m"}


def tune_project(name: str) -> dict[str, Any]:
    program = PROGRAMS[name]
    tree = program.unpack(name, fresh_folder(name) / "tuned")
    shell(program.configure, tree)
    report = tune(tree, "--build", program.build, "--run", program.run, "--budget", BUDGETS[name])
    return {"report": report, "tree": str(tree)}


def run_tests(name: str, tuned: dict[str, Any]) -> str:
    """Raises unless the tests pass, and on the measured code."""
    program, tree = PROGRAMS[name], tuned["tree"]
    if tuned["report"]["outcome"] != "tuned":
        return "not run, as there was no gain"
    shell(tuned["report"]["rebuild"], tree)
    printed = shell('warmtuner exec -- sh -c "$TESTS"', tree, TESTS=program.test)
    shell(f"warmtuner show {program.binary}", tree)
    totals = re.findall(
        r"^(?:\d+% tests passed.*|# (?:PASS|FAIL):.*|(?:Ok|Fail):.*)", printed, re.M
    )
    return " ".join(" ".join(totals).replace("#", "").split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(BUDGETS))
    rows = []
    for name in parser.parse_args().programs:
        tuned = once(f"system-{name}", lambda name=name: tune_project(name))
        tests = once(f"system-{name}-tests", lambda n=name, t=tuned: run_tests(n, t))
        report = tuned["report"]
        speedup = figure([report["speedup"], *report["interval"]])
        rows.append([name, BUDGETS[name], speedup, report["trials"], tests])
    print_table(["Project", "Budget", "Reported speedup", "Trials", "Its own tests"], rows)


if __name__ == "__main__":
    main()
