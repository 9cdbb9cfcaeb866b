"""The comparison's tables and its plot."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean, geometric_mean

from harness import figure, print_table
from matplotlib.figure import Figure

from comparison.entries import OURS, OWN_SPACE_PEERS, PEER_IN_OUR_SPACE, PEERS, moments
from comparison.figures import Figures, overall
from comparison.recipes import RECIPES

_PORTABLE, _NATIVE = OURS
_TITLES = {
    "random": "Random",
    "grouptuner": "GroupTuner",
    "opentuner": "OpenTuner",
    PEER_IN_OUR_SPACE: "OpenTuner, our space",
    _PORTABLE: "WarmTuner",
    _NATIVE: "WarmTuner, native",
}
_STAGES = {
    "Start and first build": ["baseline"],
    "Finding the hot code": ["finding the hot code", "reading the hot code"],
    "Compiling and linking": ["building"],
    "Timing": ["timing"],
    "Ordinary build": ["checking the ordinary build"],
    "Confirming": ["confirming"],
}


def _groups(figures: dict[str, Figures]) -> dict[str, list[Figures]]:
    groups: dict[str, list[Figures]] = {}
    for name, found in figures.items():
        groups.setdefault(name.rpartition("/")[0] or "all", []).append(found)
    return groups


def _mean(group: list[Figures], of: Callable[[Figures], float]) -> float:
    return geometric_mean(map(of, group))


def _speedups(label: str, group: list[Figures], on: str) -> list[str]:
    def cell(name: str) -> str:
        text = f"{_mean(group, lambda f: f.speedup(name, on)):.3f}"
        text += f" ({_mean(group, lambda f: f.claimed(name)):.3f})" * (on == "first")
        return text + " wrong output" * (len(group) == 1 and group[0].is_wrong(name))

    recipe = f"{_mean(group, lambda f: f.speedup(f.best_recipe, on)):.3f}"
    recipe += f" {group[0].best_recipe}" * (len(group) == 1 and on == "first")
    control, low, high = overall(f.over("control", "own", on) for f in group)
    return [label, *map(cell, _TITLES), recipe, f"{control:.3f} ±{(high - low) / 2:.3f}"]


def _targets(figures: dict[str, Figures], budget: int) -> list[list[str]]:
    rows, everyone, early = [], list(figures.values()), moments(budget)[0]
    for label, group in _groups(figures).items():
        gains = {n: _mean(group, lambda f, n=n: f.speedup(n)) - 1 for n in (*PEERS, _PORTABLE)}
        peer = max(OWN_SPACE_PEERS, key=gains.__getitem__)
        found = f"{gains[_PORTABLE]:.1%} against {_TITLES[peer]}'s {gains[peer]:.1%}"
        found += f", a ratio of {figure(overall(f.over(_PORTABLE, peer) for f in group))}"
        rows.append([f"Gain against the best peer's, {label}", found])
    caught_up = overall(f.over(_NATIVE, PEER_IN_OUR_SPACE, moment=early) for f in everyone)
    rows.append([f"Native at {early} s, over OpenTuner in our space", figure(caught_up)])
    over_recipe = {name: f.over(_NATIVE, f.best_recipe) for name, f in figures.items()}
    worst = min(over_recipe, key=over_recipe.__getitem__)
    rows.append(["Native over the best recipe", figure(overall(over_recipe.values()))])
    rows.append(["The same, at worst", f"{figure(over_recipe[worst])}, {worst}"])
    claims = {(n, ours): f.claim_over_verified(ours) for n, f in figures.items() for ours in OURS}
    furthest = max(claims, key=lambda key: abs(claims[key][0] - 1))
    rows.append(["Our claim over verified, at worst", f"{figure(claims[furthest])}, {furthest[0]}"])
    return rows


def _seconds(label: str, group: list[Figures]) -> list[str]:
    entries = [found.entries[ours] for found in group for ours in OURS]
    stages = [
        fmean(sum(entry["seconds"].get(name, 0) for name in names) for entry in entries)
        for names in _STAGES.values()
    ]
    wall, trials = (fmean(entry[key] for entry in entries) for key in ("wall", "trials"))
    return [label, *(f"{s:.0f} s" for s in (*stages, wall - sum(stages), wall)), f"{trials:.0f}"]


def print_tables(figures: dict[str, Figures], budget: int) -> None:
    groups = _groups(figures)
    lines = {name: [found] for name, found in figures.items()}
    lines |= {f"**Mean, {label}**": group for label, group in groups.items()}
    for title, on in (("Verified (claimed)", "first"), ("Second input", "second")):
        rows = [_speedups(label, group, on) for label, group in lines.items()]
        print_table([title, *_TITLES.values(), "Best recipe", "Control"], rows)
        print()
    rows = [
        [label, *(f"{_mean(group, lambda f, r=r: f.speedup(r)):.3f}" for r in RECIPES)]
        for label, group in groups.items()
    ]
    print_table(["Recipes", *RECIPES], rows)
    print()
    print_table(["Target", "Measured"], _targets(figures, budget))
    print()
    rows = [_seconds(label, group) for label, group in groups.items()]
    print_table(["Our budget", *_STAGES, "Learning and the rest", "Wall", "Trials"], rows)


def plot(figures: dict[str, Figures], budget: int, path: Path) -> None:
    groups, times = _groups(figures), moments(budget)
    page = Figure(figsize=(2 + 4 * len(groups), 3.6), layout="constrained")
    (panels,) = page.subplots(1, len(groups), squeeze=False)
    for axes, (label, group) in zip(panels, groups.items(), strict=True):
        for name, title in _TITLES.items():
            means = [_mean(group, lambda f, n=name, m=m: f.speedup(n, moment=m)) for m in times]
            style = "o-" if name in OURS else ".--"
            axes.plot(times, [100 * (mean - 1) for mean in means], style, label=title)
        recipe = _mean(group, lambda f: f.speedup(f.best_recipe))
        axes.axhline(100 * (recipe - 1), color="grey", linestyle=":", label="Best recipe")
        axes.set(title=f"{label} ({len(group)})", xlabel="Seconds of tuning", xticks=times)
    panels[0].set_ylabel("Verified gain over -O3, %")
    page.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    page.savefig(path, dpi=110)
