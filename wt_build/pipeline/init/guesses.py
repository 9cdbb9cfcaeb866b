"""What a project's files say about how to build it and run it."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wt_build.core.errors import UserError
from wt_build.sandbox.workspace import Workspace

_JOBS = "-j$(nproc)"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BENCHMARK = re.compile(r"bench|perf|speed", re.IGNORECASE)
_TARGET = re.compile(r"^(bench\w*|perf|speed\w*|check|tests?) *:(?!=)", re.MULTILINE)
_MOST_OF_A_KIND = 4


class Guess(NamedTuple):
    """A test says by its exit status whether the results were right."""

    command: str
    is_test: bool
    is_suite: bool = False


def _text(*paths: Path) -> str:
    return next((path.read_text(errors="replace") for path in paths if path.is_file()), "")


def guess_build(root: Path) -> str:
    def has(*names: str) -> bool:
        return any((root / name).is_file() for name in names)

    # The user's own folder may be set up for debugging.
    folder = "build-tuned" if (root / "build").exists() else "build"
    if re.search("scikit_build|mesonpy", _text(root / "pyproject.toml")):
        return "pip install ."
    if has(*_MAKEFILES) and not has("CMakeCache.txt", "setup.py"):
        return f"make {_JOBS}"
    if has("CMakeLists.txt"):
        return f"cmake -B {folder} -DCMAKE_BUILD_TYPE=Release && cmake --build {folder} {_JOBS}"
    if has("meson.build"):
        return f"meson setup {folder} --buildtype=release && meson compile -C {folder}"
    if has("setup.py") or "build-backend" in _text(root / "pyproject.toml"):
        return "pip install ."
    if has("configure", "configure.ac"):
        first = "./configure" if has("configure") else "(autoreconf -i && ./configure)"
        return f"(test -f Makefile || {first}) && make {_JOBS}"
    raise UserError(
        f"{root} has no Makefile, CMakeLists.txt, meson.build, configure or pyproject.toml. Run "
        "this in the project's top folder, or give --build CMD."
    )


def _command(workspace: Workspace, words: list[str], folder: str) -> str:
    """With no full path into the project."""

    def near(word: str, start: str) -> str:
        is_inside = os.path.isabs(word) and Path(word).is_relative_to(workspace.view)
        return os.path.join(".", os.path.relpath(word, start)) if is_inside else word

    line = shlex.join(near(word, folder) for word in words)
    return (
        line
        if Path(folder) == workspace.view
        else f"cd {shlex.quote(near(folder, str(workspace.view)))} && {line}"
    )


def _listed(workspace: Workspace, command: list[str]) -> object:
    with contextlib.suppress(ValueError):
        return json.loads(workspace.run(command, timeout=30).stdout)
    return None


def _from_cmake(workspace: Workspace, folder: str) -> Iterator[Guess]:
    match _listed(workspace, ["ctest", "--test-dir", folder, "--show-only=json-v1"]):
        case {"tests": [_, *_] as tests}:
            for test in (t for t in tests if "command" in t and _BENCHMARK.search(t["name"])):
                stated = {each["name"]: each["value"] for each in test.get("properties", ())}
                place = stated.get("WORKING_DIRECTORY", str(workspace.view / folder))
                yield Guess(_command(workspace, test["command"], place), False)
            yield Guess(shlex.join(["ctest", "--test-dir", folder, "--quiet"]), True, True)


def _from_meson(workspace: Workspace, folder: str) -> Iterator[Guess]:
    match _listed(workspace, ["meson", "introspect", folder, "--benchmarks", "--tests"]):
        case {"benchmarks": benchmarks, "tests": tests}:
            for each in benchmarks:
                place = each["workdir"] or str(workspace.view / folder)
                yield Guess(_command(workspace, each["cmd"], place), False)
            if tests:
                yield Guess(shlex.join(["meson", "test", "-C", folder]), True, True)


def _from_make(workspace: Workspace) -> Iterator[Guess]:
    targets = set(_TARGET.findall(_text(*(workspace.tree / name for name in _MAKEFILES))))
    yield from (
        Guess(f"make -s {name}", False) for name in sorted(filter(_BENCHMARK.search, targets))
    )
    if suite := next((name for name in ("check", "test", "tests") if name in targets), ""):
        yield Guess(f"make -s {suite}", True, True)


def _from_python(workspace: Workspace) -> Iterator[Guess]:
    for script in sorted([*workspace.tree.glob("*.py"), *workspace.tree.glob("*/*.py")]):
        if _BENCHMARK.search(script.name):
            yield Guess(shlex.join(["python", workspace.shown(script)]), False)
    if any(workspace.tree.glob("test*/test_*.py")):
        yield Guess("pytest -q -p no:cacheprovider", True, True)


def guess_workloads(workspace: Workspace, programs: list[Path]) -> list[Guess]:
    """In the built copy. Benchmarks come first, then whole suites, then single tests."""
    found = list(_from_make(workspace))
    for marker, read in (("CMakeCache.txt", _from_cmake), ("meson-info", _from_meson)):
        for path in sorted(workspace.tree.glob(f"*/{marker}"), key=os.path.getmtime)[-1:]:
            found += read(workspace, path.parent.name)
    found += _from_python(workspace) if workspace.builds_wheels else ()
    for program in sorted(programs, key=lambda path: -path.stat().st_size):
        name = workspace.shown(program).replace(".libs/", "")  # libtool's script is what runs it.
        is_listed = any(program.name in guess.command for guess in found)
        if not is_listed and (_BENCHMARK.search(name) or "test" in program.name):
            found.append(Guess(shlex.quote(f"./{name}"), not _BENCHMARK.search(name)))
    kinds = [(False, False), (True, True), (True, False)]
    return [
        each for kind in kinds for each in [g for g in found if g[1:] == kind][:_MOST_OF_A_KIND]
    ]
