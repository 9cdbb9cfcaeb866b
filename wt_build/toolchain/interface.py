"""All that differs between compilers, as the tuner sees it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from wt_build.core.call import Call
from wt_build.core.decisions import Candidate
from wt_build.core.halves import Run
from wt_build.core.profile import Profile


class Evidence(NamedTuple):
    # The compiler's own file, which also holds values from the run.
    whole: bytes
    text: bytes
    by_function: dict[str, int]


class Diagnosis(NamedTuple):
    """What a compile's messages say. `skipped` are the plugin's arguments that had no effect."""

    is_evidence_stale: bool
    is_evidence_unread: bool
    skipped: tuple[str, ...]


class Survey(NamedTuple):
    """`report` lists the functions and calls that could get decisions of their own."""

    report: list[list[str]]
    remarks: str
    assembly: str


class UnsafeCodeError(Exception):
    """The message is a short phrase, by which rejections are counted."""


class Toolchain(Protocol):
    path: str
    # Family, version and target, such as `gcc 12.2.0 x86_64-linux-gnu`.
    identity: str
    # To keep flags to the functions that ran.
    needs_plugin: bool
    # Whether objects for whole-program LTO can hold ordinary code too.
    has_fat_objects: bool
    # Whether it gives the same code with and without debug information.
    has_neutral_debugging: bool

    @property
    def function_forms(self) -> tuple[str, ...]:
        """Of the options that one function can have by itself."""

    @property
    def counter_suffixes(self) -> tuple[str, ...]:
        """Of the files that a training run writes."""

    def accepted_values(self) -> dict[str, list[str]]:
        """The part of the option table that it takes without a complaint."""

    def applicable(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        """The choices that this call leaves open."""

    def open_options(self, call: Call, links: list[Call]) -> set[str]:
        """Those that the project's own options leave to be chosen for this compile."""

    def defaults(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        """The value that each option has anyway, in this call and under these choices."""

    def instruction_sets(self, cpu: str, functions: list[str]) -> list[Candidate]:
        """The ways to use newer instructions that `--cpu` allows, the widest first.

        `functions` are the scopes that may have a version for each CPU.
        """

    def native_tuning(self) -> str: ...

    def plugin(self) -> str:
        """Built first if need be. Raises UnavailableError."""

    def archiver_options(self) -> list[str]: ...

    def counting_library(self, counters: Path) -> list[str]:
        """What another compiler must link, for code that this one has instrumented."""

    def survey(self, call: Call, folder: Path, run: Run, is_confined: bool) -> Survey:
        """From a compile that says what it inlined and vectorised."""

    def trial_flags(self) -> list[str]:
        """For a compile whose messages `diagnose` reads."""

    def diagnose(self, messages: str) -> Diagnosis: ...

    def take_evidence(
        self, folder: Path, names: list[str], is_confined: bool
    ) -> dict[str, Evidence]:
        """What training wrote, for those of the named units that ran."""

    def for_older_cpus(
        self, profile: Profile, files: Mapping[Path, Path], own: Mapping[Path, Path], top: Path
    ) -> Iterator[tuple[str, dict[Path, Path]]]:
        """Copies of `files`, below `top`, that take the code which this CPU would not.

        `own` are the baseline's files. Raises UnsafeCodeError.
        """
