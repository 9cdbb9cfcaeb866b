"""A private copy of the project, in which every build and run takes place."""

import itertools
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from wt_build.errors import UserError
from wt_build.project.copying import Relocation, copy_folders, under
from wt_build.project.runners import Runners
from wt_build.shim.units import Layout, is_inside

type Isolation = Literal["auto", "namespace", "copy"]
_CONFIGURED = ("CMakeCache.txt", "build.ninja", "config.status", "Makefile", "makefile")
_A_YEAR = 365 * 86400.0


@dataclass(frozen=True)
class Result:
    status: int
    seconds: float
    timed_out: bool
    stdout: bytes
    stderr: str

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def tail(self) -> str:
        """The end of what it printed, indented for an error message."""
        lines = (self.stderr.strip() or self.stdout.decode(errors="replace")).splitlines()
        return "".join(f"\n  | {line[:300]}" for line in lines[-12:])


def _named_paths(root: Path, command: str) -> list[Path]:
    """Each word of a shell line, taken as a path."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = [re.sub(r"^-[BC]|^[\w-]+=", "", word) for word in lexer]
    except ValueError as error:
        raise UserError(f"cannot read the command `{command}`: {error}.") from error
    return [root / os.path.expanduser(os.path.expandvars(word)) for word in words]


def _outside_build_folders(root: Path, named: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in (Path(os.path.realpath(path)) for path in named):
        if any(os.path.exists(path / name) for name in _CONFIGURED):
            if path in root.parents:
                raise UserError(
                    f"the commands build in {path}, which holds this folder. "
                    "Run warmtuner there, at the top of the project."
                )
            if not any(path.is_relative_to(folder) for folder in [root, *found]):
                found = [*(folder for folder in found if not folder.is_relative_to(path)), path]
    return found


class Workspace:
    """Mounts the copy over the project's own path where it can, and else relocates the copy.

    Commands see the project at `view`. This process reaches the same files through `host`.
    Build directories outside the project are copied too, if one of `commands` names them.
    """

    def __init__(
        self, root: Path, commands: Sequence[str] = (), isolation: Isolation = "auto"
    ) -> None:
        self.root = root.resolve()
        self._named = [path for command in commands for path in _named_paths(self.root, command)]
        self.folders = [self.root, *_outside_build_folders(self.root, self._named)]
        self._isolation = isolation
        self._relocation: Relocation | None = None
        self._runners: Runners | None = None
        self._layouts: dict[str, Layout] = {}
        self._commands: list[tuple[float, float]] = []
        # Set by builds outside the tree, which may still write a map file or the like into it.
        self.may_hold_strays = False
        self._today = int(time.time()) // 86400 * 86400
        self._serial = itertools.count()
        # Held by whatever changes the tree itself: a run of the workload, or the real build.
        self.exclusive = threading.RLock()

    def __enter__(self) -> Self:
        temporary = Path(tempfile.gettempdir()).resolve()
        if any(temporary.is_relative_to(folder) for folder in self.folders):
            raise UserError(
                f"{temporary} is inside the project. Set TMPDIR to a folder outside it."
            )
        self.scratch = Path(tempfile.mkdtemp(prefix="warmtuner-", dir=temporary))
        # It waits for this process to end, however that happens.
        self._janitor = subprocess.Popen(
            ["sh", "-c", 'read -r _ || sleep 1; chmod -R u+rwx "$0"; rm -rf "$0"', self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.base = self.scratch / "copy"
        self.tree = under(self.base, self.root)
        self.trees = [under(self.base, folder) for folder in self.folders]
        (self.scratch / "tmp").mkdir()
        try:
            self.reset()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._runners:
            self._runners.close()
        self._janitor.communicate(b"\n")

    def reset(self) -> None:
        """Make the copy equal to the user's tree again."""
        if self._runners:
            self._runners.close()
            self.base.rename(self.new_folder())
        shared = copy_folders(self.folders, self.base)
        self._runners = self._mounted(shared) if self._isolation != "copy" else None
        if self._runners is None:
            self._isolation = "copy"
            self._relocation = Relocation(self.folders, self.base, self._named)
            self._relocation.apply(shared)
            self._runners = Runners([])
        self.view = self.tree if self._relocation else self.root
        self.environment = self._environment()

    def _mounted(self, shared: list[Path]) -> Runners | None:
        mounts = [(folder, under(self.base, folder)) for folder in shared]
        try:
            return Runners([*mounts, *zip(self.trees, self.folders, strict=True)])
        except PermissionError as error:
            if self._isolation == "namespace":
                raise UserError(
                    f"this machine forbids mount namespaces ({error}). "
                    'Allow user namespaces, or set isolation = "auto".'
                ) from error
            return None

    def _environment(self) -> dict[str, str]:
        # A make above us has a jobserver that our builds cannot reach.
        from_make = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL") if "MAKELEVEL" in os.environ else ()
        own = ("WARMTUNER", "WARMTUNER_PROJECT", "GCOV_PREFIX", "GCOV_PREFIX_STRIP", *from_make)
        environment = {k: self.relocated(v) for k, v in os.environ.items() if k not in own}
        writable = [self.scratch, *([] if self._relocation else self.folders)]
        environment |= {
            "TMPDIR": str(self.scratch / "tmp"),
            "CCACHE_DISABLE": "1",
            "WARMTUNER_WRITABLE": "\n".join(map(str, writable)),
        }
        # A program that prints __DATE__ or __TIME__ must print the same in every build.
        environment.setdefault("SOURCE_DATE_EPOCH", str(self._today))
        if self._relocation:
            environment["WARMTUNER_PREFIX_MAP"] = f"{self.base}/=/"
        return environment

    @property
    def isolation(self) -> str:
        return "copy" if self._relocation else "namespace"

    @property
    def runners(self) -> Runners:
        assert self._runners
        return self._runners

    @property
    def busy_seconds(self) -> float:
        """Wall time with a command running. The rest is the tuner's own overhead."""
        total = until = 0.0
        for start, end in sorted(self._commands):
            total += max(0.0, end - max(start, until))
            until = max(until, end)
        return total

    def relocated(self, text: str) -> str:
        return self._relocation.text(text) if self._relocation else text

    def host(self, path: str | Path, cwd: str = "/") -> Path:
        """Where this process finds what a command calls `path`, with links resolved."""
        resolved = "/"
        for part in Path(cwd, path).parts[1:]:
            resolved = os.path.normpath(os.path.join(resolved, part))
            if not is_inside(resolved, str(self.base)) or part == "..":
                resolved = self._into_copy(resolved)
            if os.path.islink(resolved):
                resolved = self._into_copy(os.path.realpath(resolved))
        return Path(resolved)

    def _into_copy(self, path: str) -> str:
        real = path if self._relocation else path.removeprefix(str(self.base)) or "/"
        if not self._relocation and any(is_inside(real, str(folder)) for folder in self.folders):
            return f"{self.base}{real}"
        return real

    def layout(self, cwd: str) -> Layout:
        """Names host paths as the shim would for a call made in `cwd`."""
        if cwd not in self._layouts:
            self._layouts[cwd] = Layout(str(self.tree), str(self.host(cwd)))
        return self._layouts[cwd]

    def seen(self, host_path: Path) -> str:
        """What commands call a file that this process finds at `host_path`."""
        return str(host_path) if self._relocation else str(host_path).removeprefix(str(self.base))

    def shown(self, host_path: Path) -> str:
        """A path in the copy, as the user would name it from the project's root."""
        inside = host_path.is_relative_to(self.base)
        return os.path.relpath(host_path, self.tree) if inside else str(host_path)

    def new_folder(self) -> Path:
        folder = self.scratch / str(next(self._serial))
        folder.mkdir()
        return folder

    def run(
        self,
        command: str | Sequence[str | Path],
        cwd: str | Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = _A_YEAR,
        stdin: Path | None = None,
        stdout: Path | None = None,
    ) -> Result:
        """Run a shell line or an argument vector. Output is appended to `stdout` where given."""
        argv = ["sh", "-c", self.relocated(command)] if isinstance(command, str) else command
        cwd = str(cwd or self.view)
        out, err = (self.scratch / f"{next(self._serial)}.{name}" for name in ("out", "err"))
        try:
            reply = self.runners.run(
                {
                    "argv": list(map(str, argv)),
                    "cwd": cwd,
                    "env": {**self.environment, "PWD": cwd, **(env or {})},
                    "stdin": str(stdin or os.devnull),
                    "stdout": str(stdout or out),
                    "stderr": str(err),
                    "timeout": timeout,
                }
            )
            if "error" in reply:
                return Result(127, 0.0, False, b"", reply["error"])
            self._commands.append((time.monotonic() - reply["seconds"], time.monotonic()))
            printed = b"" if stdout else out.read_bytes()
            timed_out = reply["ended"] == "timeout"
            errors = err.read_text(errors="replace")
            return Result(reply["status"], reply["seconds"], timed_out, printed, errors)
        finally:
            out.unlink(missing_ok=True)
            err.unlink(missing_ok=True)
