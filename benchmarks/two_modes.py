"""Real programs with a second mode, such as decoding, on which nothing is trained or tuned."""

from dataclasses import replace

from inputs import events, prose
from programs import PROGRAMS, Program

TWO_MODES = {
    "lua": replace(PROGRAMS["lua"], build="make -j2", test="make test"),
    "bzip2": Program(
        "bzip2",
        "make -j2 bzip2",
        "./bzip2 -c prose.txt",
        "./bzip2 -dc events.json.bz2",
        configure="make bzip2 && ./bzip2 events.json && make clean",
        test="make test",
        inputs={"prose.txt": (prose, 2), "events.json": (events, 8)},
    ),
    "lz4": Program(
        "lz4",
        "make -j2 lz4",
        "./lz4 -1 -c prose.txt && ./lz4 -4 -c prose.txt",
        "./lz4 -tqm" + " events.json.lz4" * 12,
        configure="make -j2 lz4 && ./lz4 -qm --rm events.json && make clean",
        test="make check",
        inputs={"prose.txt": (prose, 8), "events.json": (events, 16)},
    ),
    # Over 100 units.
    "xz": Program(
        "xz-utils",
        "make -j2",
        "src/xz/xz -1 -c prose.txt",
        "src/xz/xz -dc events.json.xz",
        configure="./configure --disable-shared --disable-nls --disable-doc && xz -1 events.json",
        test="make -j2 check",
        inputs={"prose.txt": (prose, 2), "events.json": (events, 16)},
    ),
    "jq": replace(
        PROGRAMS["jq"],
        second="./jq -sc 'group_by(.user) | map(map(.kind) | unique | join(\"-\"))' events.json",
    ),
    "mujs": Program(
        "mujs",
        "make -j2 build/release/mujs",
        "build/release/mujs bench.js",
        "build/release/mujs second.js",
    ),
    "libdeflate": Program(
        "libdeflate",
        "make -j2 gzip",
        "./gzip -c prose.txt",
        "./gzip -t" + " events.json.gz" * 6,
        configure="gzip events.json",
        test="make -j2 check",
        inputs={"prose.txt": (prose, 6), "events.json": (events, 16)},
    ),
    "fribidi": replace(
        PROGRAMS["fribidi"],
        configure="./configure --disable-static --disable-debug",
        build="make -j2",
        run="bin/fribidi prose.txt",
        second="bin/fribidi --charset CapRTL mixed.txt",
        test="make -j2 check",
        inputs={"prose.txt": (prose, 2), "mixed.txt": (events, 0.5)},
    ),
}

_JSONCPP = PROGRAMS["jsoncpp"]
# Clang's support was not developed on these.
TWO_COMPILERS = {
    **{name: TWO_MODES[name] for name in ("bzip2", "lz4", "fribidi")},
    "zlib": replace(PROGRAMS["zlib"], test="make test"),
    "bc": PROGRAMS["bc"],
    # CMake remembers its folder and compiler, which differ from one build to the next here.
    "jsoncpp": replace(
        _JSONCPP, configure="true", build=f"{_JSONCPP.configure} --fresh && {_JSONCPP.build}"
    ),
    "gzip": PROGRAMS["gzip"],
}
