"""The policy's workloads. No project is both trained on and held out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Driven:
    """Our driver over a library's own sources. `prepare` makes what configuring it would."""

    package: str
    sources: str
    arguments: str
    flags: str = ""
    prepare: str = "true"
    # Arguments that no tuner is shown.
    second: str = ""


_ZLIB = "adler32.c crc32.c compress.c deflate.c trees.c zutil.c"
_DIVSUFSORT_HEADER = (
    "sed -e 's/@INCFILE@/#include <inttypes.h>/; s/@SAUCHAR_TYPE@/uint8_t/; "
    "s/@SAINT32_TYPE@\\|@SAINDEX_TYPE@/int32_t/; s/@SAIN[A-Z_]*PRId@/PRId32/; s/@[A-Z0-9_]*@//g' "
    "include/divsufsort.h.cmake > include/divsufsort.h"
)
_YAML_VERSION = " ".join(
    f"-DYAML_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH", "STRING")
)

TRAINING_PROGRAMS = {
    "zlib_deflate": Driven("zlib", _ZLIB, "7 prose.txt", "-DNO_GZIP"),
    "zlib_inflate": Driven(
        "zlib", f"{_ZLIB} uncompr.c inflate.c inffast.c inftrees.c", "180 records.json", "-DNO_GZIP"
    ),
    "lzf": Driven("liblzf", "lzf_c.c lzf_d.c", "36 prose.txt", "-DINIT_HTAB=1"),
    "lzo": Driven("lzo2", "minilzo/minilzo.c", "160 records.json", "-Iminilzo -Iinclude/lzo"),
    "zopfli": Driven(
        "zopfli", "src/zopfli/*.c", "63 prose.txt", "-Isrc/zopfli", "rm src/zopfli/zopfli_bin.c"
    ),
    "suffix_sort": Driven(
        "libdivsufsort",
        "lib/divsufsort.c lib/sssort.c lib/trsort.c",
        "6 prose.txt",
        "-Iinclude -DINLINE=inline -DPROJECT_VERSION_FULL=0 -include stdlib.h",
        _DIVSUFSORT_HEADER,
    ),
    "argon2": Driven(
        "argon2",
        "src/argon2.c src/core.c src/ref.c src/encoding.c src/blake2/blake2b.c",
        "280",
        "-Iinclude -DARGON2_NO_THREADS",
    ),
    "blake2s": Driven(
        "libb2", "src/blake2s-ref.c", "130 prose.txt", "-Isrc -DSUFFIX=", "touch config.h"
    ),
    "cjson": Driven("cjson", "cJSON.c", "22 records.json"),
    "http_requests": Driven("http-parser", "http_parser.c", "97"),
    "csv": Driven("libcsv", "libcsv.c", "63 prose.txt"),
    "yaml": Driven(
        "libyaml",
        "src/api.c src/reader.c src/scanner.c src/parser.c",
        "15 records.json",
        f"-Iinclude {_YAML_VERSION}",
    ),
    "normalise": Driven("utf8proc", "utf8proc.c", "16"),
    "decimals": Driven("double-conversion", "double-conversion/*.cc", "300"),
    "scheme": Driven("tinyscheme", "scheme.c", "290", "-DSTANDALONE=0 -DUSE_DL=0"),
    "stb_resize": Driven("libstb", "", "67"),
    "stb_texture": Driven("libstb", "", "47"),
    "stb_png": Driven("libstb", "", "9"),
    "gif": Driven("giflib", "egif_lib.c gif_hash.c gifalloc.c openbsd-reallocarray.c", "50"),
    "base64": Driven("libb64", "src/cdecode.c src/cencode.c", "85 prose.txt", "-Iinclude"),
    "fourier": Driven("kissfft", "kiss_fft.c", "8800"),
    "resample": Driven(
        "speexdsp",
        "libspeexdsp/resample.c",
        "150",
        "-Iinclude/speex -DOUTSIDE_SPEEX -DFLOATING_POINT -DRANDOM_PREFIX=own -DEXPORT=",
    ),
    "key_values": Driven(
        "lmdb", "libraries/liblmdb/mdb.c libraries/liblmdb/midl.c", "280", "-Ilibraries/liblmdb"
    ),
}

# The level that each is built with, and its rounds.
TRAINING_KERNELS = {
    "block_product": (3, 320),
    "reflections": (2, 4400),
    "modular_rank": (3, 340),
    "small_transforms": (2, 3200),
    "sparse_rows": (3, 2200),
    "sparse_diagonals": (2, 7200),
    "sparse_overlap": (3, 120),
    "graph_levels": (2, 390),
    "reaction": (3, 14000),
    "chequered_relaxation": (3, 3800),
    "sharpen": (3, 770),
    "sandpile": (2, 2800),
    "edit_distance": (3, 330),
    "likeliest_path": (2, 340),
    "search_tree": (3, 78),
    "seams": (3, 4700),
    "running_moments": (2, 130000),
    "concordance": (3, 520),
    "bootstrap_median": (2, 2700),
    "density": (3, 1000),
}

# Held out, with every kernel in workloads/kernels and these of programs.PROGRAMS.
HELD_OUT_BUILDS = ("lua", "bzip2", "lz4")
HELD_OUT_PROGRAMS = {
    "libdeflate": Driven(
        "libdeflate",
        "lib/deflate_compress.c lib/utils.c lib/x86/cpu_features.c",
        "18 prose.txt",
        second="30 records.json",
    ),
    "xxhash": Driven("xxhash", "xxhash.c", "810 prose.txt"),
    "yajl": Driven(
        "yajl",
        "src/yajl.c src/yajl_lex.c src/yajl_parser.c src/yajl_buf.c src/yajl_encode.c "
        "src/yajl_alloc.c",
        "100 records.json",
        prepare="cp -r src/api yajl",
        second="100 phrases.json",
    ),
    "xml": Driven("tinyxml2", "tinyxml2.cpp", "17"),
    "javascript": Driven("mujs", "js*.c regexp.c utf*.c", "140", second="140 strings"),
}

# Compared with the peers: every held-out project of several files, every third kernel in
# workloads/kernels, and the kernels in workloads/irregular_kernels.
COMPARED_PROGRAMS = {name: p for name, p in HELD_OUT_PROGRAMS.items() if p.second}
