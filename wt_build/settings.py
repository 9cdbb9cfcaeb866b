"""`warmtuner.toml`: the settings that people edit."""

import difflib
import math
import os
import re
from pathlib import Path
from typing import Any, Literal

import msgspec
import pytimeparse2
import tomlkit
from tomlkit.exceptions import TOMLKitError

from wt_build.core import files
from wt_build.core.errors import UserError
from wt_build.core.home import configured, configured_root, home_of
from wt_build.core.options import all_options
from wt_build.core.units import SETTINGS_FILE, nearest_with

MAX_SETTINGS_BYTES = 1 << 20
MAX_BUDGET_SECONDS = 7 * 86400
GOOGLE_BENCHMARK, INSTRUCTIONS = "google-benchmark", "instructions"
_LISTS = ("run", "train", "guard", "output", "hot", "exclude", "deny", "try_compiler")
_WORDS = ("objective", "isolation", "cpu")


def seconds_in(budget: str | float) -> float:
    seconds = float(pytimeparse2.parse(str(budget).strip().lower()) or 0)
    if not 0 < seconds <= MAX_BUDGET_SECONDS:
        raise ValueError(f"budget {budget!r} is not a time such as 90s, 5m or 1h, up to 7d")
    return seconds


def growth_limit(cap: str) -> float:
    """The ratio that a cap such as "10%" allows."""
    if not (spelled := re.fullmatch(r"\s*\+?(\d+(?:\.\d+)?)\s*%\s*", cap)):
        raise ValueError(f"the cap {cap!r} is not a percentage such as 10%")
    return 1 + float(spelled[1]) / 100


def _check_pattern(name: str, pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{name} is not a regular expression: {error}") from error
    if not groups:
        raise ValueError(f"{name} needs brackets around the figure, as in 'took (\\S+) ms'")


class Settings(msgspec.Struct, frozen=True):
    build: str = "make"
    run: list[str] = []
    weight: list[float] = []
    setup: str = ""
    serve: str = ""
    ready: str = ""
    train: list[str] = []
    guard: list[str] = []
    metric: str = ""
    higher_is_better: bool = False
    objective: Literal["time", "size"] = "time"
    max_size_growth: str = ""
    max_compile_growth: str = ""
    tolerance: float = 0.0
    absolute_tolerance: float = 0.0
    clean: str = ""
    check: str = ""
    test: str = ""
    output: list[str] = []
    holdout: str = ""
    budget: str | float = "5m"
    cpu: str = "portable"
    fast_math: bool = False
    try_compiler: list[str] = []
    policy: str = "shipped"
    seed: int = 0
    hot: list[str] = []
    exclude: list[str] = []
    deny: list[str] = []
    pin: dict[str, str | int | bool] = {}
    isolation: Literal["auto", "namespace", "copy"] = "auto"
    plugin: bool = True
    harvest: bool = False
    strict: bool = False
    ccache: bool = False

    def __post_init__(self) -> None:
        seconds_in(self.budget)
        for cap in filter(None, (self.max_size_growth, self.max_compile_growth)):
            growth_limit(cap)
        if bool(self.serve) != bool(self.ready):
            raise ValueError(
                "serve goes with ready, a command that succeeds once the server answers"
            )
        self._check_scoring()
        self._check_options()

    def _check_scoring(self) -> None:
        if self.weight and len(self.weight) != len(self.run):
            raise ValueError(
                f"{len(self.run)} run commands need as many weights, not {len(self.weight)}"
            )
        if self.weight and not (all(0 <= w < math.inf for w in self.weight) and any(self.weight)):
            raise ValueError("weights must be 0 or more, and not all 0")
        if not (0 <= self.tolerance < 1 and 0 <= self.absolute_tolerance < math.inf):
            raise ValueError("a tolerance must be 0 or more, and a relative one below 1")
        if (name := self.metric.lower()) in (GOOGLE_BENCHMARK, INSTRUCTIONS):
            if self.higher_is_better:
                raise ValueError(f"{name} gives costs, so lower is better")
        elif self.metric:
            _check_pattern("the metric", self.metric)
        for pattern in self.guard:
            _check_pattern("a guard", pattern)

    def _check_options(self) -> None:
        options = all_options()
        for name in (*self.deny, *self.pin):
            if name not in options:
                raise ValueError(f"{name!r} is not an option{_suggestion(name, list(options))}")
        for name, value in self.pinned.items():
            if "derived" in options[name].traits:
                raise ValueError(
                    f"{name} cannot be pinned; it follows from cpu, fast_math and try_compiler"
                )
            if options[name].is_narrow:
                raise ValueError(f"{name} cannot be pinned; it is chosen for single functions")
            if name in self.deny:
                raise ValueError(f"{name} is both denied and pinned")
            if not options[name].allows(value):
                raise ValueError(f"{name} can be pinned to {', '.join(options[name].values)}")

    @property
    def budget_seconds(self) -> float:
        return seconds_in(self.budget)

    @property
    def pinned(self) -> dict[str, str]:
        spelled = {"True": "on", "False": "off"}
        return {name: spelled.get(str(value), str(value)) for name, value in self.pin.items()}

    @property
    def commands(self) -> list[str]:
        named = (self.build, self.setup, *self.run, self.clean, self.check, self.test, self.holdout)
        return [command for command in (*named, self.serve, self.ready, *self.train) if command]


def _suggestion(name: str, known: list[str]) -> str:
    return "".join(f"; did you mean {m}?" for m in difflib.get_close_matches(name, known, 1))


def _field(key: str) -> str:
    return key.lower().replace("-", "_")


def _file(root: Path) -> Path:
    return Path(home_of(root).settings)


def find_project(start: Path) -> Path | None:
    if named := configured():
        root = configured_root(named, [os.path.realpath(start)]) or start.resolve()
        return Path(root) if os.path.exists(named) else None
    found = nearest_with(os.path.realpath(start), (SETTINGS_FILE,))
    return Path(found) if found else None


def require_project() -> Path:
    if root := find_project(Path.cwd()):
        return root
    missing = configured() or f"{SETTINGS_FILE} here or above"
    raise UserError(
        f"there is no {missing}. In the project's top folder, run "
        "`warmtuner tune --build CMD --run CMD` first."
    )


def _document(root: Path) -> tomlkit.TOMLDocument:
    path = _file(root)
    if not path.exists():
        return tomlkit.document()
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise UserError(
            f"{path} is larger than {MAX_SETTINGS_BYTES >> 20} MB. Is it the right file?"
        )
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (TOMLKitError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. Correct it, or delete it.") from error


def saved_names(root: Path) -> set[str]:
    return set(map(_field, _document(root)))


def load_settings(root: Path, overrides: dict[str, Any] | None = None) -> Settings:
    values: dict[str, Any] = {}
    where = _file(root)
    for key, value in _document(root).unwrap().items():
        name = _field(key)
        if name not in Settings.__struct_fields__:
            hint = _suggestion(name, list(Settings.__struct_fields__))
            raise UserError(f"{where}: there is no setting {key!r}{hint or '. Remove it.'}")
        if name in values:
            raise UserError(f"{where}: {name} is set twice. Remove one.")
        values[name] = [value] if name in _LISTS and isinstance(value, str) else value
        if name in _WORDS and isinstance(value, str):
            values[name] = value.strip().lower()
    try:
        return msgspec.convert(values | (overrides or {}), Settings)
    except msgspec.ValidationError as error:
        origin = f"{where}{' or the command line' * bool(overrides)}" if values else "options"
        raise UserError(f"{origin}: {str(error).replace('`$.', '`')}") from error


def load_tuned_project(budget: str | None) -> tuple[Path, Settings]:
    root = require_project()
    settings = load_settings(root, {"budget": budget} if budget else {})
    if not settings.run:
        raise UserError(f"{_file(root)} names no workload. Run `warmtuner tune` first.")
    return root, settings


def settings_text(root: Path, overrides: dict[str, Any]) -> bytes:
    """The file with `overrides` saved in it, and the user's comments kept."""
    document = _document(root)
    spelled = {_field(key): key for key in document}
    for name, value in overrides.items():
        if document.get(key := spelled.get(name, name)) != value:
            document[key] = value
    return os.fsencode(tomlkit.dumps(document))


def save_settings(root: Path, overrides: dict[str, Any]) -> None:
    path = _file(root)
    text = settings_text(root, overrides)
    if not path.exists() or text != settings_text(root, {}):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(str(path), text, files.folder(str(root)))
