"""A private copy of the project, in which every build and run takes place."""

import contextlib
import errno
import itertools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from wt_build.core.call import Call
from wt_build.core.errors import UserError
from wt_build.core.units import Layout, is_inside
from wt_build.sandbox import python, sccache
from wt_build.sandbox.copying import Copy, under
from wt_build.sandbox.relocation import Relocation
from wt_build.sandbox.result import Result, disk_error, require_working_disk
from wt_build.sandbox.runners import Namespace, Runners, link_to_originals, namespace_refusal
from wt_build.sandbox.service import Service
from wt_build.sandbox.snapshot import Snapshot

type Isolation = Literal["auto", "namespace", "copy"]
_CONFIGURED = ("CMakeCache.txt", "build.ninja", "config.status", "Makefile", "makefile")
_REMOVE_WHEN_TOLD = 'read -r _ || sleep 1; rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
_A_YEAR = 365 * 86400.0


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
        self.builds_wheels = python.builds_wheels(commands)
        environments = python.environments_written_by(commands, self._named)
        self.folders += [path for path in environments if not path.is_relative_to(self.root)]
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
            ["sh", "-c", _REMOVE_WHEN_TOLD, self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.base = self.scratch / "copy"
        self.tree = under(self.base, self.root)
        try:
            (self.scratch / "tmp").mkdir()
            self._make_copy()
        except BaseException as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        if self._runners:
            self._runners.close()
        self._janitor.communicate(b"\n")
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            if is_inside(str(error.filename2 or error.filename), str(self.root)):
                return
            raise disk_error(self.scratch, str(error.strerror)) from error

    def _make_copy(self) -> None:
        originals = link_to_originals(self.scratch)
        refusal = self._isolation == "copy" or namespace_refusal(originals)
        if refusal and self._isolation == "namespace":
            raise UserError(
                f"this machine forbids mount namespaces ({refusal}). "
                '`warmtuner doctor` says how to allow them. Or set isolation = "auto".'
            )
        copy = Copy(self.folders, self.base, None if refusal else originals)
        self.folders = list(map(Path, copy.folders))
        if refusal:
            self._relocation = Relocation(self.folders, self.base, self._named)
            self._relocation.apply()
        mounts = [(str(under(self.base, folder)), folder) for folder in copy.folders]
        self._runners = Runners(None if refusal else Namespace(str(originals), mounts))
        self.view = self.tree if refusal else self.root
        self.environment = self._environment()
        self._as_copied = Snapshot(self.base, self.scratch / "saved")

    def snapshot(self) -> Snapshot:
        return Snapshot(self.base, self.scratch / "saved", self._as_copied)

    def reset(self) -> None:
        """Make the copy what the user's tree was when it was copied."""
        self._as_copied.restore()

    def files(self, with_packages: bool = False) -> Iterator[tuple[str, list[str]]]:
        """Each folder of the copy that a build may use, with the names of its files."""
        skipped = (".git", *["site-packages"] * (not with_packages))
        for folder, below, names in os.walk(self.base):
            below[:] = [name for name in below if name not in skipped]
            yield folder, names

    def _environment(self) -> dict[str, str]:
        # A make above us has a jobserver that our builds cannot reach.
        from_make = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL") if "MAKELEVEL" in os.environ else ()
        own = (
            "WARMTUNER",
            "WARMTUNER_PROJECT",
            "WARMTUNER_CONFIG",
            "GCOV_PREFIX",
            "GCOV_PREFIX_STRIP",
            *from_make,
        )
        environment = {
            name: self.relocated(value)
            for name, value in os.environ.items()
            if name not in own and not name.startswith(sccache.PREFIX)
        }
        writable = [self.scratch, *([] if self._relocation else self.folders)]
        environment |= {
            "TMPDIR": str(self.scratch / "tmp"),
            "CCACHE_DISABLE": "1",
            **sccache.private_settings(self.scratch / "sccache"),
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

    def locator(self, cwd: str) -> Callable[[str], str]:
        return lambda path: str(self.host(path, cwd))

    def link_name(self, call: Call) -> str:
        return self.layout(call.cwd).link(str(self.host(call.output, call.cwd)))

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

    def _request(
        self,
        command: str | Sequence[str | Path],
        cwd: str | Path | None,
        env: Mapping[str, str],
        logs: list[Path],
    ) -> dict[str, Any]:
        argv = ["sh", "-c", self.relocated(command)] if isinstance(command, str) else command
        return {
            "argv": list(map(str, argv)),
            "cwd": (cwd := str(cwd or self.view)),
            "env": {**self.environment, "PWD": cwd, **env},
            "stdin": os.devnull,
            "stdout": str(logs[0]),
            "stderr": str(logs[1]),
            "logs": list(map(str, logs)),
            "timeout": _A_YEAR,
        }

    def _new_logs(self) -> list[Path]:
        return [self.scratch / f"{next(self._serial)}.{name}" for name in ("out", "err")]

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
        request = self._request(command, cwd, env or {}, logs := self._new_logs())
        request |= {"timeout": timeout, "stdin": str(stdin or os.devnull)}
        request |= {"stdout": str(stdout), "logs": request["logs"][1:]} if stdout else {}
        try:
            result = Result.of(self.runners.run(request), logs)
            self._commands.append((time.monotonic() - result.seconds, time.monotonic()))
            require_working_disk(self.scratch, result)
            return result
        finally:
            for log in logs:
                log.unlink(missing_ok=True)

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """For the project's own build, which may find sccache by itself."""
        with self.runners.sharing_daemons():
            installed = shutil.which("sccache", path=self.environment.get("PATH"))
            # In a group of its own, or it could be ended with the command, before it has left that.
            if installed and self.run(["setsid", "-w", installed], env=sccache.STARTING).ok:
                sccache.wait_for_server(self.environment)
            yield

    def start(self, command: str) -> Service:
        """One at a time. The caller must stop it."""
        logs = [self.scratch / f"service.{name}" for name in ("out", "err")]
        for log in logs:
            log.unlink(missing_ok=True)
        return Service(
            self.runners.for_service,
            self._request(command, None, {}, logs),
            partial(Result.of, logs=logs),
        )
