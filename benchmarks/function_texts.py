"""Three texts about each function of a training workload, for an encoder to read."""

import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import shell

from wt_build.settings import load_settings
from wt_build.toolchain.definitions import find_definitions

KINDS = ("source", "compiler IR", "remarks")
_CHARACTERS = 2500
_DUMPS = (
    "-fdump-tree-optimized -fdump-tree-vect-optimized-missed -fdump-ipa-inline-optimized-missed"
)
_SECTION = re.compile(r"^;; Function (.*?) \((\w+)[^\n]*\n(.*?)(?=^;; Function |\Z)", re.M | re.S)


def _read(paths: list[Path]) -> str:
    return "\n".join(path.read_text(errors="replace") for path in paths)


def _sources(tree: Path, wanted: set[str]) -> dict[str, str]:
    found = {}
    for path in (p for p in tree.rglob("*") if p.suffix in (".c", ".h", ".cc", ".cpp")):
        text = _read([path]) if path.is_file() else ""
        if any(name in text for name in wanted):
            lines = text.split("\n")
            for name, (first, last) in find_definitions(text.encode(), path.suffix == ".c").items():
                found.setdefault(name, "\n".join(lines[first - 1 : last]))
    return found


def texts_of(workload: Path, symbols: set[str]) -> dict[str, dict[str, str]]:
    """By symbol, then kind. All come from GCC, whichever compiler the records are of."""
    with tempfile.TemporaryDirectory() as folder:
        tree = shutil.copytree(workload, Path(folder, "tree"), symlinks=True)
        flags = f"-O2 -ftree-vectorize {_DUMPS}"
        shell(f"{load_settings(tree).build} CFLAGS='{flags}' CXXFLAGS='{flags}'", tree)
        ir, loops, calls = (
            _read([*tree.rglob(f"*.{dump}")]) for dump in ("optimized", "vect", "inline")
        )
        found: dict[str, dict[str, str]] = defaultdict(lambda: dict.fromkeys(KINDS, ""))
        names = {}
        for name, symbol, body in (s for s in _SECTION.findall(ir) if s[1] in symbols):
            names[symbol] = re.findall(r"\w+", re.sub(r"<.*>|\..*", "", name))[-1]
            found[symbol]["compiler IR"] += body[body.find("<bb ") :]
        for _, symbol, body in (s for s in _SECTION.findall(loops) if s[1] in names):
            found[symbol]["remarks"] += "\n".join(re.findall(r"(?:optimized|missed): (.*)", body))
        sources, remarks = (
            _sources(tree, {*names.values()}),
            re.findall(r"(?:zed|sed): (.*)", calls),
        )
    for symbol, name in names.items():
        found[symbol]["source"] = sources.get(name, "")
        found[symbol]["remarks"] += "\n".join(line for line in remarks if name in line)
    return {
        symbol: {kind: " ".join(text.split())[:_CHARACTERS] for kind, text in texts.items()}
        for symbol, texts in found.items()
    }
