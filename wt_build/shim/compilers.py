"""Finds the real compiler behind a call, and says which one it is."""

import os

from wt_build.shim import process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

_LONGEST_LAUNCHER = 12
# What each of our names stands for, and the variable that overrides it.
_OWN_NAMES = {
    "wt-cc": ("gcc", "WARMTUNER_CC"),
    "wt-c++": ("g++", "WARMTUNER_CXX"),
    "wt-gcc-ar": ("gcc-ar", ""),
    "wt-gcc-ranlib": ("gcc-ranlib", ""),
}
LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_DRIVERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "tcc", "c89", "c99")


def is_driver_name(name: str) -> bool:
    """True for `gcc`, `g++-12` and `aarch64-linux-gnu-gcc`; false for `gcc-ar` and `cc.c`."""
    parts = [part for part in name.split("-") if part.strip("0123456789.")]
    return bool(parts) and parts[-1] in _DRIVERS and name not in _OWN_NAMES


def _real_name(path: str) -> str:
    return os.path.basename(os.path.realpath(path) if os.path.islink(path) else path)


def _on_path(name: str) -> "Iterator[str]":
    for folder in os.environ.get("PATH", os.defpath).split(":"):
        path = f"{folder or '.'}/{name}"
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            yield path


def which(name: str, also_skip: tuple[str, ...] = ()) -> str:
    """The first `name` on PATH that is not the shim. Empty if there is none."""
    if "/" in name:
        if _real_name(name) not in _OWN_NAMES:
            return name
        name = os.path.basename(name)
    skipped = (*_OWN_NAMES, *also_skip)
    return next((path for path in _on_path(name) if _real_name(path) not in skipped), "")


def _is_program(word: str) -> bool:
    return os.access(path := which(word), os.X_OK) and not os.path.isdir(path)


def _command_length(args: list[str], is_launcher: bool) -> int:
    """How many of the first words are the compiler and what runs it, rather than its arguments."""
    if not args or not args[0] or args[0][0] in "-@":
        return 0
    name = os.path.basename(args[0])
    if is_driver_name(name):
        return 1
    known = name in _OWN_NAMES or name in LAUNCHERS
    if not (known or is_launcher or _is_program(args[0])):
        return 0
    # A launcher may have arguments of its own, as in `env CCACHE_DIR=x ccache cc`.
    for count, word in enumerate(args[1:_LONGEST_LAUNCHER], start=2):
        if word in ("-c", "-o") or (known and count == 2 and word.startswith("-")):
            break
        if "=" not in word and is_driver_name(os.path.basename(word)) and _is_program(word):
            return count
    if known:
        return 1 + _command_length(args[1:], is_launcher)
    # An unknown compiler, such as mpicc, unless it is an input that happens to be executable.
    return int(
        is_launcher or ("." not in name and (args[0][0] == "/" or not os.path.exists(args[0])))
    )


class Compiler:
    """`launchers` (such as ccache) run `driver`; `args` is the rest of the command line."""

    def __init__(self, invoked_as: str, args: list[str], nested: bool, is_launcher: bool) -> None:
        count = _command_length(args, is_launcher)
        self.args = args[count:]
        words = [invoked_as, *args[:count]]
        ours = [name for name in map(os.path.basename, words) if name in _OWN_NAMES]
        commands = [word for word in words if os.path.basename(word) not in _OWN_NAMES]
        if ours and (not commands or os.path.basename(commands[-1]) in LAUNCHERS):
            default, variable = _OWN_NAMES[ours[-1]]
            commands.append(os.environ.get(variable) or default)
        self._spelled = commands[0]
        for end in (0, -1):
            # A compiler behind ccache must not lead back to ccache, or to us through it.
            if not (path := which(commands[end], LAUNCHERS if nested else ())):
                missing = f"cannot find {commands[end]} on PATH, other than WarmTuner's own shim"
                process.fail(missing, 127)
            commands[end] = path
        *self.launchers, self.driver = commands
        self._identity = ""

    def pass_on(self) -> "NoReturn":
        """GCC prints its own name and finds its files by it, so it keeps it where that is safe."""
        program, *rest = self.argv
        leads_there = "/" not in self._spelled and next(_on_path(self._spelled), "") == program
        process.become(program, [self._spelled if leads_there else program, *rest, *self.args])

    @property
    def uncached_argv(self) -> list[str]:
        cached = any(os.path.basename(word) in LAUNCHERS for word in self.launchers)
        return [*([] if cached else self.launchers), self.uncached_driver]

    def chain(self, launcher: str) -> None:
        """Put `launcher` in front of the driver, where it is installed."""
        if path := which(launcher):
            self.launchers = [path]

    @property
    def argv(self) -> list[str]:
        return [*self.launchers, self.driver]

    @property
    def uncached_driver(self) -> str:
        """The driver itself, where `driver` may be a link to ccache."""
        if _real_name(self.driver) in LAUNCHERS:
            return which(os.path.basename(self.driver), LAUNCHERS) or self.driver
        return self.driver

    @property
    def identity(self) -> str:
        """Family, version and target, such as `gcc 12.2.0 x86_64-linux-gnu`."""
        self._identity = self._identity or remembered_identity(self.uncached_driver)
        return self._identity


def _ask_identity(driver: str) -> str:
    previous = os.environ.get("LANGUAGE")
    os.environ["LANGUAGE"] = "C"  # GCC translates the lines that are read here.
    _, banner = process.run([driver, "-v"], quietly=True)
    del os.environ["LANGUAGE"]
    if previous is not None:
        os.environ["LANGUAGE"] = previous
    return parse_identity(banner)


def remembered_identity(driver: str) -> str:
    """Asking takes a tenth of the shim's time. A script may run another compiler on each call."""
    from wt_build.core import files

    real = os.path.realpath(driver)
    with open(real, "rb") as file:
        if file.read(4) != b"\x7fELF" or not is_driver_name(os.path.basename(real)):
            return _ask_identity(driver)
    entry = files.cache_entry("identities", real)
    if os.path.exists(entry):
        with open(entry, "rb") as file:
            return os.fsdecode(file.read())
    identity = _ask_identity(driver)
    try:
        if "unknown" not in identity.split():
            os.makedirs(os.path.dirname(entry), exist_ok=True)
            files.write_whole(entry, os.fsencode(identity))
    except OSError:
        pass  # Without a cache it is asked each time.
    return identity


def parse_identity(banner: bytes) -> str:
    family = version = target = "unknown"
    for line in os.fsdecode(banner).splitlines():
        words = line.split()
        if words[:1] == ["Target:"]:
            target = words[-1]
        elif "version" in words[1:-1]:
            at = words.index("version")
            if words[at - 1] in ("gcc", "clang"):
                family, version = words[at - 1], words[at + 1]
    return f"{family} {version} {target}"
