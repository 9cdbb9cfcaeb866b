"""Compares the features and decisions of the C in each small compiler with the Python's.

python -m benchmarks.inline.feature_agreement tinycc|chibicc
"""

import argparse
import functools
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.inline import hosts
from wt_build.inline.extraction import feature_matrix
from wt_build.inline.features import NAMES, columns
from wt_build.inline.model import Model
from wt_build.inline.sites import Linkage, find_sites
from wt_build.inline.unit import skim


def compare(
    compiler: hosts.Compiler, tree: Path, files: list[str], options: list[str]
) -> Counter[str]:
    """Counts the calls that Python has features for. One that the C does not see differs."""
    model, names = Model.shipped("tokens"), columns("tokens")
    counts: Counter[str] = Counter()
    for file in files:
        # Not /dev/null: TinyCC deletes its output file before writing it.
        with tempfile.TemporaryDirectory() as scratch:
            flags = ["-finline-predict", "-finline-features", "-c", "-o", f"{scratch}/unit.o"]
            printed = compiler.run(*options, *flags, file, cwd=tree).stderr
        counted = defaultdict(list)
        for line in printed.splitlines():
            if line.startswith("features: "):
                _, caller, callee, *values = line.split()
                counted[caller, callee].append([*map(int, values)])

        unit = skim(compiler.run(*options, "-E", file, cwd=tree).stdout)
        sites = [site for site in find_sites(unit, Linkage()) if site.context]
        if not sites:
            continue
        rows = feature_matrix([site.context for site in sites])[:, [*map(NAMES.index, names)]]
        decisions = model.scores(rows) >= model.threshold
        for site, row, decision in zip(sites, rows.tolist(), decisions.tolist(), strict=True):
            in_c = counted[site.caller, site.callee]
            values = in_c.pop(0) if in_c else [None]
            counts["calls"] += 1
            counts["equal rows"] += values[:-1] == row
            counts["equal decisions"] += values[-1] == decision
    return counts


def main() -> None:
    from benchmarks.harness import once, print_table
    from benchmarks.inline.host_programs import REPORTED
    from benchmarks.inline.host_speed import STOCK, WORK, built, compiler, source_of

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=hosts.PACKAGES)
    host = parser.parse_args().host
    results = {}
    for name, program in REPORTED.items():
        if built(host, name, STOCK):
            tree = source_of(name)
            arguments = compiler(host, True), tree, program.files(tree), program.options.split()
            measure = functools.partial(compare, *arguments)
            results[name] = Counter(once(f"{WORK.name}/{host}_features/{name}", measure))
    results["All"] = sum(results.values(), Counter())
    shares = ["equal rows", "equal decisions"]
    rows = [
        [name, counts["calls"], *(f"{counts[share] / counts['calls']:.2%}" for share in shares)]
        for name, counts in results.items()
    ]
    print_table(["Program", "calls", *shares], rows)


if __name__ == "__main__":
    main()
