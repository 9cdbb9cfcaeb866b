"""PGO data for candidates: trained once, and again only for flags that change what is counted."""

import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wt_build.build.artifact import Artifact, TrialError
from wt_build.build.backends import Backend
from wt_build.build.counters import clear_counters
from wt_build.build.inputs import facts_of
from wt_build.build.records import Record
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    from_choices,
    in_force,
    made_at,
    options_with,
    unit_of,
    unit_scope,
)
from wt_build.core.profile import Profile, Unit
from wt_build.core.staleness import BINARY, TEXT
from wt_build.core.units import file_stem
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.interface import Evidence, Toolchain

_ALWAYS_RETRAINED = options_with("retrained")
_SHAPING = _ALWAYS_RETRAINED | options_with("counted") | {"inline"}
_NEVER_TRAINED = options_with("cross-unit") | options_with("trained") | options_with("untrained")
_STARTS_THREADS = re.compile(rb"pthread_create|thrd_create|GOMP_|_M_start_thread|libtbb")
NO_DATA = "the training run wrote no PGO data"


@dataclass(frozen=True)
class Counters:
    """`data` is None for a unit that the workload never entered."""

    data: Path | None
    by_function: dict[str, int]
    # As the compiler wrote it, for the recipes that people apply by hand. It is never stored.
    with_values: Path | None = None


def may_have_threads(products: Artifact, links: list[Record]) -> bool:
    """A wrong no only blurs the counts, which -fprofile-correction allows for."""
    has_unknown_host = all("-shared" in link.call.names for link in links)
    files = products.files.values()
    return has_unknown_host or any(_STARTS_THREADS.search(file.read_bytes()) for file in files)


def _has_fixed_spelling(record: Record, workspace: Workspace) -> bool:
    """Whether the source and its headers are spelled the same in every checkout."""
    call = record.call
    paths = [call.sources[0].value, *(o.value for o in call.options if o.name == "-I")]
    absolute = (workspace.host(path) for path in paths if path.startswith("/"))
    in_source = not workspace.layout(record.cwd).build
    return in_source and not any(path.is_relative_to(workspace.base) for path in absolute)


def _shaping(choices: Candidate) -> Candidate:
    return frozenset(decision for decision in choices if decision.option in _SHAPING)


@dataclass
class Trainer:
    workspace: Workspace
    toolchain: Toolchain
    backend: Backend
    units: dict[str, Record]
    run: Callable[[Artifact], object]
    counters: Path
    has_threads: bool
    # Whether the counts are for builds in which the plugin confines the flags.
    is_confined: bool = False
    # The name of the `toolchain`, where that is not the project's own.
    guest: str = ""
    # Copies of a trainer share it, as they do the folder of counters.
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        is_open, pgo = self.toolchain.open_options, options_with("trained")
        self._trainable = [unit for unit, r in self.units.items() if is_open(r.call, []) & pgo]
        self._trained: dict[tuple[str, Candidate], Counters] = {}
        # The first that was trained with each set of choices that shape the flow graph.
        self._alike: dict[tuple[str, Candidate], tuple[str, Candidate]] = {}
        self._failed: dict[Candidate, TrialError] = {}

    def data_for(
        self, candidate: Candidate, units: set[str], retrain: set[str]
    ) -> dict[str, Counters]:
        """Units in `retrain` get data from exactly their own flags."""
        shared = {k: v for k, v in made_at(candidate, PROGRAM).items() if k in _ALWAYS_RETRAINED}
        wanted = {}
        for unit in filter(units.__contains__, self._trainable):
            own = in_force(candidate, unit_scope(unit))
            exact = {name: value for name, value in own.items() if name not in _NEVER_TRAINED}
            usual = shared | {name: value for name, value in own.items() if name == "level"}
            # The plugin's other actions come after GCC has counted.
            own_calls = (d for d in candidate if unit_of(d.scope) == unit)
            forbidden = {d for d in own_calls if d[1:] == ("inline", "off")}
            exact_key = (unit, from_choices(unit_scope(unit), exact) | forbidden)
            usual_key = (unit, from_choices(unit_scope(unit), usual))
            if unit in retrain or exact_key in self._trained:
                wanted[unit] = exact_key
            else:
                wanted[unit] = self._alike.get((unit, _shaping(exact_key[1])), usual_key)
        if any(key not in self._trained for key in wanted.values()):
            with self.lock:
                if any(key not in self._trained for key in wanted.values()):
                    self._train(wanted)
        return {unit: self._trained[key] for unit, key in wanted.items()}

    def _training_name(self, unit: str) -> str:
        """GCC knows a static function that is called through a pointer by a hash of this name
        and of the source's spelling. Where the spelling varies, another name makes GCC ignore
        such calls in every checkout alike, so that each one builds the measured code. The plugin
        has GCC go by the function's name alone.
        """
        fixed = self.is_confined or _has_fixed_spelling(self.units[unit], self.workspace)
        return file_stem(unit) + self.guest + ("" if fixed else "-moved")

    def instrumented(self, units: Iterable[str], decisions: Candidate) -> Artifact:
        shared = {"threads": "yes"} if self.has_threads else {}
        shared |= {"ran": ""} if self.is_confined else {}
        shared |= {"by": self.guest} if self.guest else {}
        facts = {u: {**facts_of(self.workspace, self.units[u]), **shared} for u in units}
        listed = {u: Unit(facts[u] | {"training": self._training_name(u)}) for u in facts}
        clear_counters(self.counters, self.toolchain)
        return self.backend.build(Profile(self.toolchain.identity, decisions, listed))

    def counted(self, units: Iterable[str]) -> dict[str, Evidence]:
        """For those of them that have run."""
        names = {self._training_name(unit): unit for unit in units}
        taken = self.toolchain.take_evidence(self.counters, list(names), self.is_confined)
        return {names[name]: evidence for name, evidence in taken.items()}

    def _train(self, wanted: dict[str, tuple[str, Candidate]]) -> None:
        decisions = frozenset(d for _, choices in wanted.values() for d in choices)
        if decisions in self._failed:
            raise self._failed[decisions]
        try:
            self.run(self.instrumented(wanted, decisions))
            folder = self.workspace.new_folder()
            taken = self.counted(wanted)
            found = {unit: _stored(unit, taken.get(unit), folder) for unit in wanted}
            if not any(counters.data for counters in found.values()):
                raise TrialError(NO_DATA, ", as when a program is ended by SIGKILL")
        except TrialError as error:
            self._failed[decisions] = error
            raise
        for unit, key in wanted.items():
            self._trained.setdefault(key, found[unit])
            self._alike.setdefault((unit, _shaping(key[1])), key)


def _stored(unit: str, found: Evidence | None, folder: Path) -> Counters:
    if not found:
        return Counters(None, {})
    stem = file_stem(unit)
    text, whole = folder / f"{stem}{TEXT}", folder / "whole" / f"{stem}{BINARY}"
    whole.parent.mkdir(exist_ok=True)
    text.write_bytes(found.text)
    whole.write_bytes(found.whole)
    return Counters(text, found.by_function, whole)
