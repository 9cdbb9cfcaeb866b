"""Puts the inliner into a small compiler's source tree: all of it, or nothing."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wt_build.core.errors import UserError
from wt_build.resources import resource_dir

FOLDER = "warmtuner"
MAX_FILE_BYTES = 16 << 20


class Host(NamedTuple):
    title: str
    # Includes every hooked file, so compiling it tries all the hooks.
    main_file: str
    build: str
    version: str


HOSTS = {
    "tinycc": Host(
        "TinyCC",
        "libtcc.c",
        "./configure && make",
        "0.9.27+git20200814 (commit 62c30a4a), as in Debian 13",
    ),
    "chibicc": Host(
        "chibicc", "main.c", "make", "0+git20240328 (the fork numbered 1.0.21), as in Debian 13"
    ),
}


def read_hunks(host: str) -> dict[str, list[list[bytes]]]:
    """By file. A hunk only adds lines, after the first of those that it has as context."""
    patch = (resource_dir("exported_c") / host / "hooks.patch").read_bytes()
    parts = (part.split(b"\n@@") for part in patch.split(b"--- a/")[1:])
    return {
        heading.split()[0].decode(): [hunk.splitlines()[1:] for hunk in hunks]
        for heading, *hunks in parts
    }


def _places(lines: list[bytes], hunk: list[bytes]) -> list[int]:
    """Where the hunk's lines stand together, whatever their spacing."""
    have = [b"".join(line.split()) for line in lines]
    want = [b"".join(line[1:].split()) for line in hunk]
    return [at for at in range(len(have)) if have[at : at + len(want)] == want]


def _add_hooks(lines: list[bytes], hunks: list[list[bytes]]) -> Iterator[str]:
    """Changes `lines`, keeping their line ending, and yields what does not fit."""
    for hunk in hunks:
        if _places(lines, hunk):
            continue
        context = [line for line in hunk if not line.startswith(b"+")]
        places = _places(lines, context)
        if len(places) != 1:
            anchor = " then ".join(f"`{line.strip().decode()}`" for line in context if line.strip())
            yield f"has {anchor} {len(places)} times, not once"
            continue
        ending = b"\r\n" if lines[places[0]].endswith(b"\r\n") else b"\n"
        for at, line in enumerate(hunk, places[0]):
            if line.startswith(b"+"):
                lines.insert(at, line[1:] + ending)


def _hooked_files(host: str, tree: Path) -> dict[Path, bytes]:
    files, problems = {}, []
    for name, hunks in read_hunks(host).items():
        if not (tree / name).is_file():
            problems.append(f"there is no {name}")
        elif (tree / name).stat().st_size > MAX_FILE_BYTES:
            problems.append(f"{name} is over {MAX_FILE_BYTES >> 20} MiB")
        else:
            lines = (tree / name).read_bytes().splitlines(keepends=True)
            problems += (f"{name} {problem}" for problem in _add_hooks(lines, hunks))
            files[Path(name)] = b"".join(lines)
    if problems:
        raise _misfit(host, tree, problems)
    return files


def _own_files(host: str, tree: Path) -> dict[Path, bytes]:
    exported = resource_dir("exported_c")
    paths = [*exported.glob("*.[ch]"), *(exported / host).glob("*.c")]
    files = {FOLDER / path.relative_to(exported): path.read_bytes() for path in sorted(paths)}
    for name, text in files.items():
        if (tree / name).exists() and (tree / name).read_bytes().splitlines() != text.splitlines():
            raise UserError(
                f"{tree / name} was edited or is from another release. Nothing was changed. "
                f"Move {tree / FOLDER} away to install afresh."
            )
    return {name: text for name, text in files.items() if not (tree / name).exists()}


def _misfit(host: str, tree: Path, problems: list[str]) -> UserError:
    listed = "".join(f"\n  {problem}" for problem in problems)
    return UserError(
        f"{tree} is not a version of {HOSTS[host].title} that the inliner fits. "
        f"It fits {HOSTS[host].title} {HOSTS[host].version}. Nothing was changed.{listed}"
    )


def _write(folder: Path, files: dict[Path, bytes]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)


def _try_compiling(host: str, tree: Path, hooked: dict[Path, bytes]) -> None:
    """The hooks' lines can all be there while what the inliner uses has changed."""
    if not (compiler := shutil.which("gcc") or shutil.which("cc")):
        raise UserError("checking that the inliner fits needs gcc or cc. Install one.")
    with tempfile.TemporaryDirectory() as scratch:
        # TinyCC has no config.h until it is configured.
        _write(Path(scratch), {Path("config.h"): b'#define TCC_VERSION ""\n'})
        for source in tree.glob("*.[ch]"):
            shutil.copyfile(source, Path(scratch, source.name))
        _write(Path(scratch), hooked)
        shutil.copytree(resource_dir("exported_c"), Path(scratch, FOLDER))
        strict = ["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]
        command = [compiler, "-fsyntax-only", *strict, f"-I{tree.resolve()}", HOSTS[host].main_file]
        environment = os.environ | {"LC_ALL": "C"}
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True)
    if done.returncode:
        printed = done.stderr.decode(errors="replace").splitlines()
        raise _misfit(host, tree, ([line for line in printed if "error" in line] or printed)[:8])


def install(host: str, tree: Path) -> list[Path]:
    """Returns the files that it added or changed."""
    if not tree.is_dir():
        raise UserError(f"{tree} is not a folder. Name the one with {HOSTS[host].main_file}.")
    hooked = _hooked_files(host, tree)
    files = _own_files(host, tree)
    _try_compiling(host, tree, hooked)
    changed = {name: text for name, text in hooked.items() if (tree / name).read_bytes() != text}
    if files and not changed:
        # The build does not know that the hooked files depend on ours.
        changed = hooked
    files |= changed
    for name in files:
        existing = next(path for path in (tree / name, *(tree / name).parents) if path.exists())
        if not os.access(existing, os.W_OK) or existing.is_dir() == (existing == tree / name):
            raise UserError(
                f"cannot write {tree / name}, because of {existing}. Nothing was changed."
            )
    # Everything is written before anything is replaced, so a full disk spoils nothing.
    with tempfile.TemporaryDirectory(dir=tree) as staging:
        _write(Path(staging), files)
        for name in files:
            if name in hooked:
                shutil.copymode(tree / name, staging / name)
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(tree / name)
    return [tree / name for name in files]
