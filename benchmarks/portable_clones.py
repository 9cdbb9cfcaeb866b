"""How much of the gain of `--cpu native` the default, portable tuning keeps."""

import argparse
import shutil
import statistics
from pathlib import Path
from typing import Any

from harness import fresh_folder, once, print_table, ratio, shell, time_trees, tune

KERNELS = Path(__file__).parent / "workloads" / "kernels"


def measure(name: str, budget: str) -> dict[str, Any]:
    folder, build = fresh_folder(name), f"gcc -O3 {name}.c -o kernel"
    trees = {arm: folder / arm for arm in ("own", "control", "portable", "native")}
    reports = {}
    for arm, tree in trees.items():
        tree.mkdir()
        for file in (f"{name}.c", "kernel.h"):
            shutil.copy(KERNELS / file, tree)
        shell(build, tree)
        if arm in ("portable", "native"):
            options = ["--build", build, "--run", "./kernel", "--budget", budget, "--cpu", arm]
            reports[arm] = tune(tree, *options)
            shell(reports[arm]["rebuild"] or "true", tree)
    times = time_trees(trees, "./kernel", rounds=30)
    on_old_cpu = shell("qemu-x86_64 -cpu qemu64 ./kernel", trees["portable"])
    return {
        "reports": reports,
        "speedups": {arm: ratio(times["own"], times[arm])[0] for arm in list(trees)[1:]},
        "same_on_old_cpu": on_old_cpu == shell("./kernel", trees["own"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=sorted(p.stem for p in KERNELS.glob("*.c")))
    parser.add_argument("--budget", default="30s")
    args = parser.parse_args()
    found = {n: once(f"clones-{n}", lambda n=n: measure(n, args.budget)) for n in args.kernels}
    speedups = {name: result["speedups"] for name, result in found.items()}
    arms = ("control", "portable", "native")
    means = {arm: statistics.geometric_mean(s[arm] for s in speedups.values()) for arm in arms}
    same = {name: result["same_on_old_cpu"] for name, result in found.items()}
    rows = [
        [
            name,
            *(f"{speedup[arm]:.2f}" for arm in arms),
            f"{(speedup['portable'] - 1) / (speedup['native'] - 1):.0%}",
            "yes" if same.get(name, all(same.values())) else "NO",
        ]
        for name, speedup in (speedups | {"geometric mean": means}).items()
    ]
    print_table(["Kernel", "Control", "Portable", "Native", "Gain kept", "Same on qemu64"], rows)


if __name__ == "__main__":
    main()
