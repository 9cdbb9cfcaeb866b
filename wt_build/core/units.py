"""Names a project's units the same way in every checkout."""

import os
from zlib import crc32

from wt_build.core.call import TUNABLE_LANGUAGES, Call

SETTINGS_FILE = "warmtuner.toml"
LOCK_FILE = "warmtuner.lock"
PGO_FOLDER = "warmtuner.pgo"
STATE_FOLDER = ".warmtuner"
# Stands for the build directory in the name of a generated source or a linked product.
BUILD_FOLDER = "<build>"
OUTSIDE_PROJECT = "tuning builds in a copy of the project, but this build writes outside it: "

BUILD_MARKERS = ("CMakeCache.txt", "meson-info", "config.status")
_SOURCE_MARKERS = ("CMakeLists.txt", "meson.build", "configure", SETTINGS_FILE)
_SHAPES_CODE = ("-f", "-m", "-std=", "-ansi", "-gsplit-dwarf")
_NO_EFFECT_ON_CODE = (
    "-fdiagnostics", "-fno-diagnostics", "-fmessage-length", "-fmax-errors", "-fopt-info",
    "-fdebug-prefix-map", "-ffile-prefix-map", "-fmacro-prefix-map", "-frandom-seed",
    "-fuse-ld", "-fdump-", "-fmodule-mapper", "-fdeps-",
)  # fmt: skip


def checksum(data: bytes) -> str:
    return f"{crc32(data):08x}"


def portable_contents(path: str) -> bytes | None:
    """The same in every checkout. None if the file is gone."""
    try:
        with open(path, "rb") as file:
            data = file.read().replace(b"\r\n", b"\n")
    except OSError:
        return None
    # Generated files, such as a unity source, spell the checkout's path in their strings.
    first, *rest = data.split(b'"/')
    for number, piece in enumerate(rest):
        end = piece.find(b'"')
        if end > 0 and b"\n" not in piece[:end]:
            rest[number] = piece[piece.rfind(b"/", 0, end) + 1 :]
    return b'"/'.join([first, *rest])


def file_checksum(path: str) -> str:
    """Tells an edited file from the one that was tuned. Empty if the file is gone."""
    contents = portable_contents(path)
    return "" if contents is None else checksum(contents)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def nearest_with(folder: str, names: tuple[str, ...]) -> str:
    """The closest of `folder` and its parents that holds one of `names`; empty if none does."""
    while folder and not _holds(folder, names):
        folder = folder.rpartition("/")[0]
    return folder


class Layout:
    """Turns paths into names that hold no checkout or build directory, and back."""

    def __init__(self, root: str, cwd: str) -> None:
        self.root = root
        build = nearest_with(os.path.realpath(cwd), BUILD_MARKERS)
        in_source = is_inside(root, build) or _holds(build, _SOURCE_MARKERS)
        self.build = "" if in_source else build

    def name(self, path: str) -> str:
        """Empty for a path that belongs to neither the project nor its build."""
        if self.build and is_inside(path, self.build):
            return BUILD_FOLDER + path[len(self.build) :]
        return path[len(self.root) + 1 :] if is_inside(path, self.root) else ""

    def path(self, name: str) -> str:
        if name.startswith(BUILD_FOLDER):
            return (self.build or self.root) + name[len(BUILD_FOLDER) :]
        return f"{self.root}/{name}"

    def link(self, output: str) -> str:
        """A link's name: its output's, less a version and what libtool adds when it links again."""
        folder, slash, name = self.name(output).rpartition("/")
        return folder + slash + "".join(name.removeprefix("lt-").partition(".so.")[:2]).rstrip(".")

    def unit(self, call: Call) -> str:
        """`source@variant` for a compile of one C or C++ file; empty for anything else."""
        source = call.sources[0]
        name = self.name(call.path(source.value))
        is_tunable = name and source.language in TUNABLE_LANGUAGES
        return f"{name}@{_checksum_of_words(_shaping_words(call))}" if is_tunable else ""


def _shaping_words(call: Call) -> list[str]:
    """The options that shape the code, free of paths and version strings."""
    words = [call.sources[0].language, call.level]
    for option in call.options:
        if option.name in ("-D", "-U", "--param"):
            is_text = '"' in option.value or "/" in option.value
            value = option.value.partition("=")[0] if is_text else option.value
            words.append(option.name + value)
        elif option.name.startswith(_SHAPES_CODE) and not option.name.startswith(
            _NO_EFFECT_ON_CODE
        ):
            words.append(option.name.partition("=")[0] if "/" in option.name else option.name)
    return words


def _checksum_of_words(words: list[str]) -> str:
    return checksum(os.fsencode("\0".join(words)))


def option_facts(call: Call) -> dict[str, str]:
    """-O2 and -O3 both ask for speed, so a change between them counts as little as a macro."""
    language, level, *rest = _shaping_words(call)
    words = [language, level.replace("3", "2"), *rest]
    macros = [word for word in words if word.startswith(("-D", "-U"))]
    return {
        "options": _checksum_of_words([word for word in words if word not in macros]),
        "macros": ",".join(_checksum_of_words([macro])[:4] for macro in [level, *macros]),
    }


def nearest_unit(call: Call, namesakes: list[tuple[str, dict[str, str]]]) -> str:
    """Of a source's units in the lock, the one that differs from `call` by the fewest macros.

    Only the plugin can tell which functions a macro changes, so others do not count.
    """
    own = option_facts(call)
    alike = {
        unit: len({*facts.get("macros", "").split(",")} ^ {*own["macros"].split(",")})
        for unit, facts in namesakes[::-1]  # The newest is the last.
        if facts.get("options") == own["options"] and ("ran" in facts or "skipped" in facts)
    }
    return min(alike, key=alike.__getitem__, default="")


def source_of(unit: str) -> str:
    return unit.rpartition("@")[0]


def file_stem(unit: str) -> str:
    """A plain, unique file name for what is stored about a unit."""
    readable = os.path.basename(source_of(unit)).rpartition(".")[0][:60]
    safe = "".join(char if char.isascii() and char.isalnum() else "_" for char in readable)
    return f"{safe}-{checksum(os.fsencode(source_of(unit)))}-{unit[-8:]}"


def spelling(call: Call) -> str:
    """A checksum of how the source and headers are spelled, which PGO data depends on."""
    searched = [o.value for o in call.options if o.name in ("-I", "-iquote", "-isystem")]
    return _checksum_of_words([call.sources[0].value, *searched])
