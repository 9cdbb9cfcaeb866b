"""Finds a call's project, and where that keeps its settings and profile."""

import os

from wt_build.core.call import Call
from wt_build.core.units import (
    BUILD_MARKERS,
    LOCK_FILE,
    PGO_FOLDER,
    SETTINGS_FILE,
    is_inside,
    nearest_with,
    source_of,
)

CONFIG = "WARMTUNER_CONFIG"
# Where each build system notes its sources' folder, and what stands before and after that.
_SOURCE_NOTES = (
    ("CMakeCache.txt", b"\nCMAKE_HOME_DIRECTORY:INTERNAL=", b"\n"),
    ("meson-info/meson-info.json", b'"source": "', b'"'),
    ("config.status", b"\nsrcdir='", b"'"),
)
_SOURCES_TO_LOOK_FOR = 8


def is_tuning() -> bool:
    """Whether this process runs in the tuner's copy of a project."""
    return "WARMTUNER_WRITABLE" in os.environ


def configured() -> str:
    """The settings file that the environment names. A build may have changed folder since."""
    named = "" if is_tuning() else os.environ.get(CONFIG, "")
    if not named or os.path.isabs(named):
        return named
    return os.path.normpath(f"{nearest_with(os.getcwd(), (named,)) or os.getcwd()}/{named}")


class Home:
    def __init__(self, root: str, settings: str = "") -> None:
        self.root = root
        self.settings = settings or f"{root}/{SETTINGS_FILE}"
        self.folder = os.path.dirname(self.settings)
        self.lock = f"{self.folder}/{LOCK_FILE}"
        self.evidence = f"{self.folder}/{PGO_FOLDER}"


def home_of(root: "str | os.PathLike[str]") -> Home:
    return Home(os.fspath(root), configured())


def _and_parents(folder: str) -> list[str]:
    return [folder, *_and_parents(folder.rpartition("/")[0])] if folder else []


def configured_root(settings: str, starts: list[str]) -> str:
    """No file marks the project's top, so it is the folder that has the profile's sources."""
    from wt_build.core import lock

    try:
        sections = lock.read_sections(Home("", settings).lock)
    except ValueError:
        return ""  # Whoever reads the lock next says what is wrong.
    units = (unit for section in sections for unit, _ in section.units(""))
    sources = [source_of(unit) for unit, _ in zip(units, range(_SOURCES_TO_LOOK_FOR), strict=False)]
    folders = _and_parents(os.path.realpath(os.path.dirname(settings)))
    folders += [folder for start in starts for folder in _and_parents(start)[::-1]]
    found = {f: sum(os.path.exists(f"{f}/{source}") for source in sources) for f in folders}
    return max(filter(found.__getitem__, found), key=found.__getitem__, default="")


def _sources_of_build(folder: str) -> str:
    build = nearest_with(folder, BUILD_MARKERS)
    for name, before, after in _SOURCE_NOTES if build else ():
        if os.path.isfile(f"{build}/{name}"):
            with open(f"{build}/{name}", "rb") as file:
                noted = file.read().partition(before)[2].partition(after)[0]
            return os.path.realpath(os.path.join(build, os.fsdecode(noted)))
    return ""


def find_home(call: Call, announced: str) -> Home | None:
    """`announced` is the project that CMake or `warmtuner exec` says this build belongs to."""
    folders = [os.path.dirname(call.path(source.value)) for source in call.sources[:1]]
    folders.append(here := call.path("."))
    if settings := configured():
        root = configured_root(settings, [*folders, _sources_of_build(here)])
        return Home(root or announced or here, settings)
    for folder in [] if announced and is_inside(folders[0], announced) else folders:
        if root := nearest_with(folder, (SETTINGS_FILE,)):
            return Home(root)
    if announced:
        return Home(announced) if os.path.exists(f"{announced}/{SETTINGS_FILE}") else None
    root = nearest_with(_sources_of_build(here), (SETTINGS_FILE,))
    return Home(root) if root else None
