"""The real programs that the benchmarks tune, as upstream ships them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from debian_source import SUITE, unpack_upstream
from inputs import events, prose, records

_FILES = Path(__file__).parent / "workloads"


@dataclass(frozen=True)
class Program:
    """`run` is what is tuned; `second` is never shown to the tuner. `configure` runs once."""

    package: str
    build: str
    run: str
    second: str = ""
    configure: str = "true"
    test: str = ""
    binary: str = ""
    inputs: dict[str, tuple[Callable[[Path, float, int], None], float]] = field(
        default_factory=dict
    )

    def unpack(
        self,
        name: str,
        folder: Path,
        suite: str = SUITE,
        fetch: Callable[[str, Path], object] | None = None,
    ) -> Path:
        (fetch or partial(unpack_upstream, suite=suite))(self.package, folder)
        for file in (_FILES / name).glob("*"):
            shutil.copy(file, folder)
        for seed, (file, (generate, megabytes)) in enumerate(self.inputs.items()):
            generate(folder / file, megabytes, seed)
        return folder


PROGRAMS = {
    "lua": Program("lua5.4", "make", "src/lua bench.lua", "src/lua second.lua", binary="src/lua"),
    "bzip2": Program(
        "bzip2",
        "make",
        "./bzip2 -c prose.txt > out.bz2 && ./bzip2 -dc out.bz2",
        "./bzip2 -c events.json > out.bz2 && ./bzip2 -dc out.bz2",
        binary="bzip2",
        inputs={"prose.txt": (prose, 1.5), "events.json": (events, 1.5)},
    ),
    "lz4": Program(
        "lz4",
        "make",
        "./lz4 -1 -c prose.txt && ./lz4 -4 -c prose.txt > out.lz4 && ./lz4 -tq out.lz4",
        "./lz4 -1 -c events.json && ./lz4 -4 -c events.json > out.lz4 && ./lz4 -tq out.lz4",
        binary="lz4",
        inputs={"prose.txt": (prose, 8), "events.json": (events, 12)},
    ),
    "gzip": Program(
        "gzip",
        "make -j2",
        "./gzip -nc prose.txt > out.gz && ./gzip -dc out.gz",
        configure="./configure",
        inputs={"prose.txt": (prose, 2)},
    ),
    # One for each build system.
    "zstd": Program(
        "libzstd",
        "cmake --build out --target zstd",
        "out/programs/zstd -q --single-thread --no-asyncio -7 -c prose.txt",
        configure="cmake -S build/cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release "
        "-DZSTD_BUILD_TESTS=ON -DZSTD_BUILD_SHARED=OFF -DZSTD_LEGACY_SUPPORT=OFF "
        "-DZSTD_FUZZER_FLAGS=-T10s -DZSTD_ZSTREAM_FLAGS=-T10s -DZSTD_FULLBENCH_FLAGS=-i0",
        test="cmake --build out && ctest --test-dir out -j2",
        binary="out/programs/zstd",
        inputs={"prose.txt": (prose, 6)},
    ),
    "jq": Program(
        "jq",
        "make -j2",
        "./jq -c 'select(.cents > 100) | {user, total: (.tags | add)}' events.json",
        configure="autoreconf -i && ./configure --disable-static --disable-maintainer-mode "
        "--disable-valgrind --disable-docs",
        test="make -j2 check",
        binary=".libs/libjq.so",
        inputs={"events.json": (events, 2)},
    ),
    "fribidi": Program(
        "fribidi",
        "ninja -C out bin/fribidi",
        "out/bin/fribidi prose.txt",
        configure="meson setup out --buildtype=debugoptimized -Ddocs=false",
        test="meson test -C out",
        binary="out/lib/libfribidi.so",
        inputs={"prose.txt": (prose, 2)},
    ),
    "jsoncpp": Program(
        "libjsoncpp",
        "cmake --build out -j2 --target jsontestrunner_exe",
        "out/bin/jsontestrunner_exe records.json",
        configure="cmake -B out -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF "
        "-DBUILD_OBJECT_LIBS=OFF -DJSONCPP_WITH_POST_BUILD_UNITTEST=OFF",
        test="cmake --build out -j2 && ctest --test-dir out",
        binary="out/bin/jsontestrunner_exe",
        inputs={"records.json": (records, 2)},
    ),
    # One huge unit.
    "sqlite": Program(
        "sqlite3",
        "make -j2 -f bench.mk",
        "./sqlite3 < bench.sql",
        configure="./configure --disable-tcl && make sqlite3.c shell.c",
        binary="sqlite3",
    ),
    # For working on the tuner, so that the programs above stay unseen.
    "zlib": Program(
        "zlib",
        "make minigzip",
        "./minigzip < prose.txt",
        "./minigzip < events.json",
        configure="./configure",
        binary="minigzip",
        inputs={"prose.txt": (prose, 2), "events.json": (events, 6)},
    ),
    "bc": Program(
        "bc",
        "make -C lib && make -C bc",
        "bc/bc -lq bench.bc",
        "bc/bc -q second.bc",
        configure="./configure",
        binary="bc/bc",
    ),
}
