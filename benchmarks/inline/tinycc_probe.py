"""Shows that TinyCC can count the `tokens` contract: a probe in it is compared with the Python.

python -m benchmarks.inline.tinycc_probe TINYCC_SOURCE [FILE.c ...]

TINYCC_SOURCE is not changed. The default file is TinyCC itself.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from wt_build.inline.extraction import feature_matrix
from wt_build.inline.features import NAMES, columns
from wt_build.inline.model import Model
from wt_build.inline.sites import Linkage, find_sites
from wt_build.inline.unit import skim

HERE = Path(__file__).resolve().parent
EXPORTED = HERE.parents[1] / "exported_c"
_AT_DEFINITION = "sym = external_sym(v, &type, 0, &ad);\n\n"
_BEFORE_FUNCTIONS = "static void gen_function(Sym *sym)\n"


def output_of(command: list[str | Path], cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_probe(tree: Path) -> Path:
    source = (tree / "tccgen.c").read_text()
    source = source.replace(_AT_DEFINITION, f"{_AT_DEFINITION}probe_definition(sym); break;\n", 1)
    source = source.replace(_BEFORE_FUNCTIONS, f'#include "tinycc_probe.c"\n{_BEFORE_FUNCTIONS}')
    (tree / "probed").mkdir()
    for file in tree.glob("*.[chd]*"):
        shutil.copy(file, tree / "probed")
    (tree / "probed/tccgen.c").write_text(source)
    sources = ["probed/tcc.c", EXPORTED / "inline_predict.c"]
    output_of(["gcc", "-w", f"-I{HERE}", f"-I{EXPORTED}", *sources, "-ldl", "-o", "probe"], tree)
    return tree / "probe"


def compare(probe: Path, file: Path) -> None:
    tree = probe.parent
    (tree / "unit.c").write_text(text := output_of(["tcc", "-E", file], tree))
    counted = defaultdict(list)
    for line in output_of([probe, "-w", "-c", "unit.c"], tree).splitlines():
        caller, callee, *values = line.split()
        counted[caller, callee].append([*map(int, values)])

    model, names = Model.shipped("tokens"), columns("tokens")
    sites = [site for site in find_sites(skim(text), Linkage()) if site.context]
    rows = feature_matrix([site.context for site in sites])[:, [*map(NAMES.index, names)]]
    decisions = model.scores(rows) >= model.threshold
    differing: Counter[str] = Counter()
    for site, row, decision in zip(sites, rows.tolist(), decisions, strict=True):
        in_c = counted[site.caller, site.callee]
        values = in_c.pop(0) if in_c else [None] * (len(names) + 1)
        pairs = zip([*names, "decision"], values, [*row, decision], strict=True)
        differing.update(name for name, theirs, ours in pairs if theirs != ours)
        differing["row"] += values[:-1] != row
    print(
        f"{file.name}: {len(sites):,} calls; "
        f"equal rows {1 - differing.pop('row') / len(sites):.2%}, "
        f"equal decisions {1 - differing.pop('decision', 0) / len(sites):.2%}; "
        f"differences {dict(differing)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(shutil.copytree(args.source, Path(folder, "tcc")))
        output_of(["./configure"], tree)
        probe = build_probe(tree)
        for file in args.files or [tree / "tcc.c"]:
            compare(probe, file.resolve())


if __name__ == "__main__":
    main()
