"""Finds the real compiler behind a call, and says which one it is."""

import os

from wt_build.shim import process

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
    return bool(parts) and parts[-1] in _DRIVERS


def _real_name(path: str) -> str:
    return os.path.basename(os.path.realpath(path) if os.path.islink(path) else path)


def which(name: str, also_skip: tuple[str, ...] = ()) -> str:
    """The first `name` on PATH that is not the shim. Empty if there is none."""
    if "/" in name:
        if _real_name(name) not in _OWN_NAMES:
            return name
        name = os.path.basename(name)
    for folder in os.environ.get("PATH", os.defpath).split(":"):
        path = f"{folder or '.'}/{name}"
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            real = _real_name(path)
            if real not in _OWN_NAMES and real not in also_skip:
                return path
    return ""


def _is_command(word: str) -> bool:
    if not word or word[0] in "-@":
        return False
    name = os.path.basename(word)
    if name in _OWN_NAMES or name in LAUNCHERS or is_driver_name(name):
        return True
    # Any other launcher: a program, where an input would have a suffix.
    return "." not in name and not os.path.isdir(word) and os.access(which(word), os.X_OK)


class Compiler:
    """`launchers` (such as ccache) run `driver`; `args` is the rest of the command line."""

    def __init__(self, invoked_as: str, args: list[str], nested: bool) -> None:
        count = 0
        while count < len(args) and _is_command(args[count]):
            count += 1
        self.args = args[count:]
        words = [invoked_as, *args[:count]]
        commands = [word for word in words if os.path.basename(word) not in _OWN_NAMES]
        if not commands or os.path.basename(words[-1]) in (*_OWN_NAMES, *LAUNCHERS):
            ours = [name for name in map(os.path.basename, words) if name in _OWN_NAMES]
            if ours and not any(is_driver_name(os.path.basename(word)) for word in commands):
                default, variable = _OWN_NAMES[ours[-1]]
                commands.append(os.environ.get(variable) or default)
        # A compiler behind ccache must not lead back to ccache, or to us through it.
        paths = [which(word, LAUNCHERS if nested else ()) for word in commands]
        if "" in paths:
            missing = commands[paths.index("")]
            process.fail(f"cannot find {missing} on PATH, other than WarmTuner's own shim", 127)
        *self.launchers, self.driver = paths
        self._identity = ""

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
        if not self._identity:
            previous = os.environ.get("LANGUAGE")
            os.environ["LANGUAGE"] = "C"  # GCC translates the lines that are read here.
            self._identity = parse_identity(process.run_quietly([self.uncached_driver, "-v"])[1])
            del os.environ["LANGUAGE"]
            if previous is not None:
                os.environ["LANGUAGE"] = previous
        return self._identity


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
