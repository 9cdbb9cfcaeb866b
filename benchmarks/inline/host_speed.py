"""Run time, code size and compile time with each way of inlining, in TinyCC or chibicc.

python -m benchmarks.inline.host_speed tinycc|chibicc [--programs NAME ...] [--rounds N]

Every build must give the stock build's output. `--tune SCORE ...` compares thresholds, on other
programs. `--build-only` does all but the timing, which needs a quiet machine.
"""

import argparse
import functools
import shlex
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from benchmarks.harness import RESULTS, figure, interleave, once, print_table, ratio, time_trees
from benchmarks.inline import hosts
from benchmarks.inline.host_programs import REPORTED, TUNING, UNSEEN, write_inputs

WORK = RESULTS / "small-compilers"
PROGRAMS = UNSEEN | REPORTED | TUNING
STOCK = ""


@functools.cache
def compiler(host: str, hooked: bool) -> hosts.Compiler:
    return hosts.build(host, WORK, hooked=hooked)


def source_of(name: str) -> Path:
    return PROGRAMS[name].unpack(WORK / "sources" / name)


def compile_to(app: Path, host: str, name: str, flags: str) -> bool:
    return PROGRAMS[name].compile(compiler(host, flags != STOCK), source_of(name), app, flags)


def built(host: str, name: str, flags: str) -> Path | None:
    """The folder that holds the program. Only the stock compiler may fail."""
    folder = WORK / "builds" / host / name / (flags or "stock")
    if not (folder / "app").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if not compile_to(folder / "partial", host, name, flags):
            if flags == STOCK:
                return None
            raise SystemExit(f"{host} {flags} does not build {name}")
        (folder / "partial").rename(folder / "app")
    return folder


def code_bytes(host: str, name: str, flags: str) -> int:
    with open(f"{built(host, name, flags)}/app", "rb") as app:
        return int(ELFFile(app).get_section_by_name(".text").data_size)


def growth(host: str, names: list[str], flags: str) -> float:
    def one(name: str) -> float:
        return code_bytes(host, name, flags) / code_bytes(host, name, STOCK)

    return statistics.geometric_mean(map(one, names))


def size_rule_like(host: str, names: list[str], flags: str) -> str:
    """The size threshold whose code growth is nearest to that of `flags`."""
    wanted, low, high = growth(host, names, flags), 0, 512
    while high - low > 4:
        middle = (low + high) // 2
        if growth(host, names, f"-finline-size={middle}") < wanted:
            low = middle
        else:
            high = middle
    rules = (f"-finline-size={low}", f"-finline-size={high}")
    return min(rules, key=lambda rule: abs(growth(host, names, rule) - wanted))


def time_runs(host: str, name: str, arms: dict[str, str], rounds: int) -> dict[str, list[float]]:
    trees = {arm: Path(str(built(host, name, flags))) for arm, flags in arms.items()}
    trees["control"] = trees["stock"].with_name("control")
    shutil.copytree(trees["stock"], trees["control"], dirs_exist_ok=True)
    inputs = shlex.quote(str(write_inputs(WORK / "inputs")))
    return time_trees(trees, f"IN={inputs}; {PROGRAMS[name].run}", rounds)


def time_compiles(host: str, name: str, arms: dict[str, str]) -> dict[str, list[float]]:
    def timer(flags: str) -> Callable[[], float]:
        def seconds() -> float:
            started = time.perf_counter()
            compile_to(WORK / "timed", host, name, flags)
            return time.perf_counter() - started

        return seconds

    rounds = 15 if host == "tinycc" else 2
    return interleave({arm: timer(flags) for arm, flags in arms.items()}, rounds)


def print_ratios(title: str, results: dict[str, Any], *, with_interval: bool = False) -> None:
    """Stock over each arm for run time, and each arm over stock for a cost."""

    def compare(values: dict[str, list[float]], arm: str) -> list[float]:
        if with_interval:
            return ratio(values["stock"], values[arm])
        return [statistics.median(values[arm]) / statistics.median(values["stock"])]

    arms = [arm for arm in next(iter(results.values())) if arm != "stock"]
    cells = {name: [compare(values, arm) for arm in arms] for name, values in results.items()}
    show = figure if with_interval else lambda cell: f"{cell[0]:.3f}"
    columns = zip(*cells.values(), strict=True)
    means = [statistics.geometric_mean(cell[0] for cell in column) for column in columns]
    rows = [[name, *map(show, row)] for name, row in cells.items()]
    print_table([title, *arms], [*rows, ["Geometric mean", *(f"{mean:.3f}" for mean in means)]])
    print()


def overall(runs: dict[str, Any], reference: str, contender: str) -> list[float]:
    """One arm's speedup over another across the programs, paired by round."""

    def by_round(arm: str) -> list[float]:
        rounds = zip(*(times[arm] for times in runs.values()), strict=True)
        return [*map(statistics.geometric_mean, rounds)]

    return ratio(by_round(reference), by_round(contender))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=hosts.PACKAGES)
    parser.add_argument("--tune", type=int, nargs="+", metavar="SCORE")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, metavar="NAME")
    parser.add_argument("--build-only", action="store_true")
    args = parser.parse_args()
    host = args.host
    for hooked in (False, True):
        compiler(host, hooked)
    wanted = args.programs or (TUNING if args.tune else UNSEEN)
    names = [name for name in wanted if built(host, name, STOCK)]
    if unbuilt := [name for name in wanted if name not in names]:
        print(f"Stock {host} does not build {', '.join(unbuilt)}.\n")

    if args.tune:
        predictors = {str(score): f"-finline-predict={score}" for score in args.tune}
    else:
        predictors = {"predictor": "-finline-predict"}
    rules = [size_rule_like(host, names, flags) for flags in predictors.values()]
    arms = (
        {"stock": STOCK} | predictors | {rule: rule for rule in rules} | {"all": hosts.EVERYTHING}
    )

    def measure(what: str, action: Callable[[str], Any]) -> dict[str, Any]:
        folder = WORK.name + "/" + "_".join([host, *arms, what])
        return {name: once(f"{folder}/{name}", functools.partial(action, name)) for name in names}

    sizes = measure("size", lambda n: {arm: [code_bytes(host, n, arms[arm])] for arm in arms})
    print_ratios("Code size", sizes)
    if args.build_only:
        write_inputs(WORK / "inputs")
        return
    runs = measure("run", lambda name: time_runs(host, name, arms, args.rounds))
    print_ratios("Speedup", runs, with_interval=True)
    for arm, rule in zip(predictors, rules, strict=True):
        print(f"{arm} over stock: {figure(overall(runs, 'stock', arm))}")
        print(f"{arm} over {rule}: {figure(overall(runs, rule, arm))}\n")
    if not args.tune:
        print_ratios("Compile time", measure("compile", lambda n: time_compiles(host, n, arms)))


if __name__ == "__main__":
    main()
