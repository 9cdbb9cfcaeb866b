"""Compares what random programs print with and without inlining.

python -m benchmarks.inline.random_programs tinycc|chibicc [--generator csmith|typed] [--count 2000]
"""

import argparse
import functools
import subprocess
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from benchmarks.inline import hosts, typed_expressions

_SHAPE = """--max-funcs 6 --max-block-size 3 --max-block-depth 3 --max-expr-complexity 6
    --max-array-dim 2 --max-array-len-per-dim 4 --inline-function --no-arg-structs
    --no-packed-struct"""
_BEFORE_FUNCTION, _BEFORE_MAIN = (f"/* {'-' * width} */\n" for width in (42, 40))
_BATCH = 50
SAME = "same"
UNUSABLE = "the stock build fails or does not end"


def _csmith(seed: int, folder: Path) -> str:
    """csmith defines callers first, which would leave only its helpers to inline."""
    command = ["csmith", "--seed", str(seed), *_SHAPE.split()]
    text, main = subprocess.check_output(command, cwd=folder, text=True).split(_BEFORE_MAIN)
    declarations, *functions = text.split(_BEFORE_FUNCTION)
    return "".join([declarations, *reversed(functions), main])


def output_of(compiler: hosts.Compiler, source: Path, seconds: float, *flags: str) -> bytes | None:
    options = ["-w", "-I/usr/include/csmith", *flags, source, "-lm", "-o", "app"]
    if compiler.run(*options, cwd=source.parent).returncode:
        return None
    try:
        return subprocess.check_output(source.with_name("app"), timeout=seconds)
    except subprocess.SubprocessError:
        return None


def verdict(
    stock: hosts.Compiler, hooked: hosts.Compiler, seed: int, generator: str = "csmith"
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "random.c")
        source.write_text(
            _csmith(seed, source.parent)
            if generator == "csmith"
            else typed_expressions.program(seed, stock.host)
        )
        if not (expected := output_of(stock, source, 0.1)):
            return UNUSABLE
        for flags in ("-finline-predict", hosts.EVERYTHING):
            if output_of(hooked, source, 10, flags) != expected:
                return f"seed {seed} differs with {flags}"
    return SAME


def main() -> None:
    from benchmarks.harness import once
    from benchmarks.inline.host_speed import WORK, compiler

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=hosts.PACKAGES)
    parser.add_argument("--generator", choices=["csmith", "typed"], default="csmith")
    parser.add_argument("--count", type=int, default=2000, help="of usable programs")
    args = parser.parse_args()
    judge = functools.partial(verdict, compiler(args.host, False), compiler(args.host, True))

    def batch(first: int) -> list[str]:
        return [judge(seed, args.generator) for seed in range(first, first + _BATCH)]

    verdicts: Counter[str] = Counter()
    for first in count(1, _BATCH):
        name = f"{WORK.name}/{args.host}_{args.generator}/{first}"
        verdicts.update(once(name, functools.partial(batch, first)))
        if verdicts.total() - verdicts[UNUSABLE] >= args.count:
            break
    for outcome, programs in verdicts.most_common():
        print(f"{programs:5} {outcome}")
    raise SystemExit(bool(verdicts.keys() - {SAME, UNUSABLE}))


if __name__ == "__main__":
    main()
