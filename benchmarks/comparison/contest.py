"""The steps of the comparison on one workload. Each is kept, so that it runs only once."""

import hashlib
import statistics
import sys
import tomllib
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
from harness import RESULTS, once, shell, tune

from comparison.arena import build, target_in
from comparison.entries import (
    O3,
    OURS,
    PEER_IN_OUR_SPACE,
    PEERS,
    Choice,
    Entry,
    leaders_at_moments,
)
from comparison.gcc_options import options_of
from comparison.recipes import RECIPES, build_by_hand
from comparison.stand import Stand
from comparison.steadiness import steadily
from wt_build.core.profile import read_profiles
from wt_build.pipeline.search.history import load_history
from wt_build.settings import load_settings

SECOND_INPUT = "second-input.toml"
_ROUNDS_FOR_THE_SEED = 5


def _digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:length]


def _shipped_name(entry: Entry) -> str:
    """The wall time tells runs apart, since one choice gives other code with other PGO data."""
    return f"shipped-{_digest([entry.wall, entry.leaders])}"


class Contest:
    def __init__(
        self, name: str, workload: Path, budget: int, winners: Path, measured: Path
    ) -> None:
        """The peers' entries are kept in `winners`. Ours, and the timings, are in `measured`."""
        self._workload, self._budget = workload, budget
        self._winners, self._measured = winners / name, measured / name
        self._place = f"compare/{name}"
        settings = load_settings(workload)
        self._build, self._run = settings.build, " && ".join(settings.run)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        def find() -> dict[str, Any]:
            with target_in(self._workload) as (target, session):
                products = [session.workspace.shown(place) for place in session.baseline.products]
                return {"products": products, "compiler": target.toolchain.path}

        return once(f"{self._place}/facts", find)

    @cached_property
    def _stand(self) -> Stand:
        return Stand(self._workload, RESULTS / self._place, self._facts["products"])

    def _build_recipes(self) -> None:
        stand = self._stand
        for recipe in (recipe for recipe in RECIPES if not stand.has(recipe)):
            build_by_hand(recipe, self._build, self._run, stand.reset())
            stand.keep(recipe)
        # Last, so that the tree is left with whatever else the build makes.
        shell(self._build, stand.reset(), MAKEFLAGS="-j2")
        stand.keep("own")
        stand.keep("control")

    def _best_recipe(self) -> str:
        self._build_recipes()
        times = self._stand.time(["own", *RECIPES], self._run, _ROUNDS_FOR_THE_SEED)
        return min(times.keys() - {"own"}, key=lambda recipe: statistics.median(times[recipe]))

    def _run_peer(self, name: str) -> Any:
        options_of(self._facts["compiler"])  # Here, so that it costs the peer no time.
        seed = self._best_recipe() if name == PEER_IN_OUR_SPACE else ""
        argv = [sys.executable, "-m", "comparison.peer", name, self._stand.reset(), self._budget]
        return msgspec.json.decode(shell([*map(str, argv), seed], Path(__file__).parents[1]))

    def _run_ours(self, name: str) -> Any:
        tree = self._stand.reset()
        report = tune(tree, "--budget", f"{self._budget}s", "--cpu", OURS[name])
        is_tuned = report["outcome"] == "tuned"
        shell(report["rebuild"] if is_tuned else self._build, tree, MAKEFLAGS="-j2")
        history = load_history(tree)
        changes = [
            (at, Choice.of(decisions))
            for (at, _), decisions in zip(history.incumbents, history.decisions, strict=True)
        ]
        leaders = leaders_at_moments(Choice(), changes, self._budget)
        # What shipped need not be the last leader, and is rebuilt from this if its build is gone.
        shipped = (profile.decisions for profile in read_profiles(tree) if not profile.is_fallback)
        leaders[self._budget] = Choice.of(next(shipped, ()))
        claimed = report["speedup"] if is_tuned else 1.0
        entry = Entry(claimed, report["trials"], report["wall"], leaders, report["seconds"])
        self._stand.keep(_shipped_name(entry))
        return msgspec.to_builtins(entry)

    def entry(self, contender: str) -> Entry:
        run, folder = (
            (self._run_peer, self._winners)
            if contender in PEERS
            else (self._run_ours, self._measured)
        )
        key = f"{contender}-{self._budget}s"
        found = once(key, lambda: steadily(partial(run, contender)), folder)
        return msgspec.convert(found, Entry, str_keys=True)

    def _build_leaders(self, entries: dict[str, Entry]) -> dict[str, dict[int, str]]:
        """The name of each contender's build at each moment. Our last is the ordinary build."""

        def name_of(choice: Choice) -> str:
            return {O3: "-O3", Choice(): "own"}.get(choice, _digest(choice))

        names = {c: {m: name_of(x) for m, x in e.leaders.items()} for c, e in entries.items()}
        for ours in OURS.keys() & entries.keys():
            names[ours][self._budget] = _shipped_name(entries[ours])
        with target_in(self._workload) as (target, session):
            for contender, entry in entries.items():
                for moment, choice in entry.leaders.items():
                    if not self._stand.has(name := names[contender][moment]):
                        files = build(target, choice).files
                        shown = {session.workspace.shown(p): file for p, file in files.items()}
                        self._stand.keep(name, [shown[p] for p in self._facts["products"]])
        return names

    def _verify(self, entries: dict[str, Entry], rounds: int) -> dict[str, Any]:
        self._build_recipes()
        names = self._build_leaders(entries)
        finals = ["own", "control", *RECIPES, *(n[self._budget] for n in names.values())]
        every = [*finals, *(name for by_moment in names.values() for name in by_moment.values())]
        second = tomllib.loads((self._workload / SECOND_INPUT).read_text())["run"]
        plans = {"first": (every, self._run, rounds), "second": (finals, second, rounds // 2)}
        times = {
            on: steadily(partial(self._stand.time, list(dict.fromkeys(builds)), command, count))
            for on, (builds, command, count) in plans.items()
        }
        named = {c: msgspec.to_builtins(e) | {"leaders": names[c]} for c, e in entries.items()}
        return {"entries": named} | times

    def verified(self, contenders: list[str], rounds: int) -> dict[str, Any]:
        """Timed again whenever an entry has changed."""
        entries = {contender: self.entry(contender) for contender in contenders}
        digest = _digest([entries, rounds], 8)
        return once(f"verified-{digest}", partial(self._verify, entries, rounds), self._measured)
