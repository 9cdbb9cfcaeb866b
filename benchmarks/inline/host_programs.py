"""The real programs that the small compilers build, each by one command, and their workloads."""

import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks import catalogue, inputs
from benchmarks.debian_source import unpack_upstream
from benchmarks.inline.hosts import Compiler, unpack

_BENCHMARKS = Path(__file__).resolve().parents[1]


class Program(NamedTuple):
    """`run` starts `./app` in a folder of its own, and finds its inputs in `$IN`."""

    package: str
    sources: str
    options: str
    run: str
    prepare: str = "true"

    def files(self, tree: Path) -> list[str]:
        found = [path for glob in self.sources.split() for path in sorted(tree.glob(glob))]
        return [str(path.relative_to(tree)) for path in found]

    def compile(self, compiler: Compiler, tree: Path, app: Path, flags: str = "") -> bool:
        options = ["-w", *flags.split(), *self.options.split(), *self.files(tree)]
        return compiler.run(*options, "-lm", "-o", app, cwd=tree).returncode == 0

    def unpack(self, tree: Path) -> Path:
        if not (tree / "prepared").exists():
            shutil.rmtree(tree, ignore_errors=True)
            (unpack if self.package == "chibicc" else unpack_upstream)(self.package, tree)
            subprocess.run(self.prepare, shell=True, cwd=tree, check=True, capture_output=True)
            (tree / "prepared").touch()
        return tree


def _round_trip(packing: str, unpacking: str, text: str) -> str:
    return f"./app {packing} < $IN/{text} > packed && ./app {unpacking} < packed && cat packed"


def _driven(name: str, arguments: str) -> Program:
    """One of the tuner's workloads, with fewer rounds."""
    driven = (catalogue.TRAINING_PROGRAMS | catalogue.HELD_OUT_PROGRAMS)[name]
    workloads = shlex.quote(str(_BENCHMARKS / "workloads"))
    copy = f"cp {workloads}/drivers/driver.h {workloads}/kernels/kernel.h ."
    return Program(
        driven.package,
        f"{driven.sources} driver.c",
        f"-I. {driven.flags}",
        f"./app {arguments}",
        f"{driven.prepare} && {copy} && cp {workloads}/drivers/{name}.c driver.c",
    )


# Chosen before any was timed, and used for no decision about the inliners.
UNSEEN = {
    "mujs": _driven("javascript", "60"),
    "tinyscheme": _driven("scheme", "80"),
    "yajl": _driven("yajl", "20 $IN/few.json"),
    "http-parser": _driven("http_requests", "50"),
    "utf8proc": _driven("normalise", "12"),
    "giflib": _driven("gif", "30"),
    "zopfli": _driven("zopfli", "16 $IN/short.txt"),
    "lmdb": _driven("key_values", "200"),
}

# The inliners were developed on these.
REPORTED = {
    "lua": Program("lua5.4", "src/*.c", "-DLUA_USE_POSIX", "./app $IN/bench.lua", "rm src/luac.c"),
    "lz4": Program(
        "lz4",
        "lib/*.c programs/*.c",
        "-Ilib",
        f"{_round_trip('-1 -c', '-dc', 'prose.txt')} && ./app -4 -c < $IN/short.txt",
    ),
    "zstd": Program(
        "libzstd",
        "lib/common/*.c lib/*compress/*.c programs/zstdcli.c programs/util.c programs/timefn.c "
        "programs/fileio*.c",
        "-DZSTD_DISABLE_ASM -DZSTD_NO_INTRINSICS -DZSTD_NOBENCH -DZSTD_NODICT -DZSTD_NOTRACE",
        _round_trip("-c", "-dc", "prose.txt"),
    ),
    "bzip2": Program(
        "bzip2",
        "blocksort.c huffman.c *table.c *compress.c bzlib.c bzip2.c",
        "",
        _round_trip("-c", "-dc", "short.txt"),
    ),
    "cjson": Program(
        "cjson",
        "cJSON.c driver.c",
        "",
        "./app $IN/records.json",
        f"cp {shlex.quote(str(_BENCHMARKS))}/inline/workloads/json_round_trip.c driver.c",
    ),
    "sqlite": Program(
        "sqlite3",
        "sqlite3.c shell.c",
        "-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION",
        "./app < $IN/orders.sql",
        "./configure --disable-tcl && make sqlite3.c shell.c",
    ),
}

# Thresholds and caps are chosen on these alone.
TUNING = {
    "libdeflate": Program(
        "libdeflate",
        "lib/*.c programs/gzip.c programs/prog_util.c programs/tgetopt.c",
        "-I.",
        _round_trip("-c", "-dc", "short.txt"),
    ),
    "xxhash": Program(
        "xxhash",
        "xxhash.c cli/*.c",
        "-I. -DXXH_VECTOR=0",
        "for hash in 0 1 3; do ./app -H$hash < $IN/prose.txt; done",
    ),
    "brotli": Program(
        "brotli",
        "c/common/*.c c/dec/*.c c/enc/*.c c/tools/*.c",
        "-Ic/include",
        _round_trip("-c -q 5", "-dc", "short.txt"),
    ),
    "zlib": Program(
        "zlib", "*.c test/minigzip.c", "-I. -DHAVE_UNISTD_H", _round_trip("", "-d", "short.txt")
    ),
    "libyaml": Program(
        "libyaml",
        "src/*.c tests/example-reformatter.c",
        "-Iinclude -DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=0 -DYAML_VERSION_PATCH=0 "
        "-DYAML_VERSION_STRING=0",
        "./app < $IN/few.json",
    ),
    "bc": Program(
        "bc",
        "bc/*.c lib/getopt*.c lib/number.c",
        "-I. -Ih -Ibc -DHAVE_CONFIG_H",
        "./app -q $IN/second.bc < /dev/null",
        "./configure && make -C lib && make -C bc libmath.h",
    ),
    "chibicc": Program(
        "chibicc", "*.c", "", "./app -cc1 -cc1-input $IN/functions.c $IN/functions.c"
    ),
}


def write_inputs(folder: Path) -> Path:
    if not (folder / "functions.c").exists():
        folder.mkdir(parents=True, exist_ok=True)
        inputs.prose(folder / "prose.txt", 4, 0)
        inputs.prose(folder / "short.txt", 0.7, 1)
        inputs.records(folder / "records.json", 2, 2)
        inputs.records(folder / "few.json", 0.5, 3)
        for name in (
            "workloads/lua/bench.lua",
            "workloads/bc/second.bc",
            "inline/workloads/orders.sql",
        ):
            shutil.copy(_BENCHMARKS / name, folder)
        function = (
            "int f{0}(int *a, int n) {{ int s = {0}; while (n--) s += a[n] * s; return s; }}\n"
        )
        (folder / "functions.c").write_text("".join(map(function.format, range(700))))
    return folder
