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


def _files(pattern: str, names: str) -> str:
    return " ".join(pattern.format(name) for name in names.split())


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
    "expat": Driven(
        "expat",
        _files("expat/lib/xml{}.c", "parse role tok"),
        "30 prose.txt",
        "-Iexpat/lib -DXML_NS -DXML_DTD -DHAVE_GETRANDOM -DBYTEORDER=1234",
        "touch expat_config.h",
    ),
    "posix_regex": Driven(
        "tre",
        "lib/reg*.c lib/tre-*.c",
        "4900 prose.txt",
        "-Ilib -DTRE_VERSION=0 -DTRE_REGEX_T_FIELD=value -DTRE_APPROX -DHAVE_SYS_TYPES_H "
        "-DHAVE_ISASCII -DNDEBUG",
        "touch lib/tre-config.h",
    ),
    "ciphers": Driven(
        "mbedtls",
        _files(
            "library/{}.c",
            "aes aesni aria camellia chacha20 des md5 platform_util poly1305 ripemd160 sha1 "
            "sha256 sha512",
        ),
        "33 prose.txt",
        "-Iinclude -DMBEDTLS_ARIA_C",
        "sed -i '/define MBEDTLS_\\(SELF_TEST\\|AESNI_C\\)/d' include/mbedtls/config.h",
    ),
    "jansson": Driven(
        "jansson",
        "src/*.c",
        "52 prose.txt",
        "-Isrc -DHAVE_STDINT_H",
        "touch jansson_private_config.h && sed 's/@json_inline@/inline/; s/@json_[a-z_]*@/1/' "
        "src/jansson_config.h.in > src/jansson_config.h",
    ),
    "markdown": Driven(
        "cmark",
        "src/*.c",
        "38 prose.txt",
        "-Isrc -DCMARK_EXPORT= -DCMARK_INLINE=inline -DCMARK_VERSION=0 -DCMARK_VERSION_STRING=0 "
        "-DNDEBUG",
        "rm src/main.c && sed -i '/case 0x00B5/,/default:/{/default:/!d}' "
        "src/case_fold_switch.inc && touch cmark_export.h cmark_version.h && "
        "sed 's/#cmakedefine/#define/' src/config.h.in > config.h",
    ),
    "qr_codes": Driven(
        "qrencode",
        "bitstream.c *mask.c *spec.c qrencode.c qrinput.c rsecc.c split.c",
        "190 prose.txt",
        "-DSTATIC_IN_RELEASE=static -DVERSION=0 -DMAJOR_VERSION=0 -DMINOR_VERSION=0 "
        "-DMICRO_VERSION=0 -DHAVE_STRDUP",
    ),
    "wavpack": Driven(
        "wavpack",
        _files(
            "src/{}.c",
            "common_utils decorr_utils entropy_utils extra1 extra2 pack pack_dns pack_floats "
            "pack_utils write_words tags tag_utils open_utils",
        ),
        "7",
        "-Iinclude",
    ),
    "speech": Driven(
        "speex",
        _files(
            "libspeex/{}.c",
            "*_table* bits cb_search filters lpc lsp ltp modes* *_celp quant_lsp speex "
            "speex_callbacks vbr vq window",
        ),
        "500",
        "-Iinclude -DFLOATING_POINT -DEXPORT=",
        "sed 's/@INCLUDE_STDINT@/#include <stdint.h>/; s/@USIZE\\(..\\)@/uint\\1_t/; "
        "s/@SIZE\\(..\\)@/int\\1_t/' include/speex/speex_config_types.h.in > "
        "include/speex/speex_config_types.h",
    ),
    "lc3": Driven("liblc3", "src/*.c", "2300", "-Iinclude"),
    "minisat": Driven(
        "minisat2",
        "minisat/core/Solver.cc minisat/simp/SimpSolver.cc minisat/utils/System.cc",
        "28",
        "-Iminisat -std=gnu++98 -DNDEBUG -D__STDC_FORMAT_MACROS -D__STDC_LIMIT_MACROS",
        "sed -i '/friend Lit mkLit/s/ = false//; s/^\\(inline *Lit *mkLit.*bool sign\\))/\\1 = "
        "false)/' minisat/core/SolverTypes.h",
    ),
    "chipmunk": Driven(
        "chipmunk",
        "src/*.c",
        "1000",
        "-Iinclude -DNDEBUG",
        "rm src/cpHastySpace.c src/cpMarch.c src/cpPolyline.c src/cpSpaceDebug.c",
    ),
    "html": Driven("gumbo-parser", "src/*.c", "49 prose.txt", "-Isrc -DNDEBUG"),
    "outlines": Driven(
        "potrace",
        _files("src/{}.c", "curve decompose potracelib trace"),
        "32",
        "-Isrc -DVERSION='\"\"' -DHAVE_INTTYPES_H",
    ),
    "palette": Driven(
        "libimagequant",
        _files("{}.c", "blur kmeans libimagequant mediancut mempool nearest pam"),
        "6",
        "-DNDEBUG -DUSE_SSE=0",
    ),
    "bilevel": Driven("jbigkit", "libjbig/jbig.c libjbig/jbig_ar.c", "17", "-Ilibjbig"),
    "walkable": Driven(
        "recastnavigation",
        _files("Recast/Source/Recast{}.cpp", "Alloc Area Contour Filter Mesh Rasterization Region")
        + " Recast/Source/Recast.cpp",
        "12",
        "-IRecast/Include -DNDEBUG",
    ),
    "stemming": Driven(
        "snowball",
        "runtime/*.c stem_*.c",
        "24 prose.txt",
        "-Iruntime",
        "cc compiler/*.c -o snowball && for name in english french german; do ./snowball "
        "algorithms/$name.sbl -o stem_$name -eprefix ${name}_ -r runtime -u; done",
    ),
    "addresses": Driven(
        "uriparser",
        "src/*.c",
        "190 prose.txt",
        "-Iinclude -DURI_ENABLE_ANSI -DURI_NO_UNICODE -DURI_LIBRARY_BUILD",
        "touch UriConfig.h",
    ),
    "collisions": Driven(
        "libccd", "src/*.c", "110000", "-Isrc -DCCD_DOUBLE", "touch src/ccd/config.h"
    ),
    "least_squares": Driven(
        "cminpack",
        _files(
            "{}.c",
            "dogleg dpmpar enorm fdjac1 fdjac2 hybrd hybrd1 lmdif lmdif1 lmpar qform qrfac "
            "qrsolv r1mpyq r1updt",
        ),
        "240",
    ),
    "line_breaks": Driven(
        "libunibreak", "src/linebreak*.c src/wordbreak.c", "19 prose.txt", "-Isrc"
    ),
    "cbor": Driven(
        "libcbor",
        "src/*.c src/cbor/*.c src/cbor/internal/*.c",
        "770 prose.txt",
        "-Isrc -DNDEBUG -DCBOR_EXPORT= -DCBOR_CUSTOM_ALLOC -DCBOR_RESTRICT_SPECIFIER=restrict "
        "-DCBOR_BUFFER_GROWTH=2 -DCBOR_MAX_STACK_SIZE=64 -DCBOR_MAJOR_VERSION=0 "
        "-DCBOR_MINOR_VERSION=0 -DCBOR_PATCH_VERSION=0",
        "touch src/cbor/configuration.h src/cbor/cbor_export.h",
    ),
    "g729": Driven("bcg729", "src/*.c", "1900", "-Iinclude"),
    "aac": Driven(
        "vo-aacenc",
        "common/cmnMemory.c aacenc/basic_op/*.c aacenc/src/*.c",
        "450",
        "-Iaacenc/inc -Iaacenc/basic_op -Icommon/include",
    ),
    "vector_drawing": Driven(
        "agg",
        _files("src/agg_{}.cpp", "curves line_aa_basics trans_affine vcgen_dash vcgen_stroke"),
        "930",
        "-Iinclude",
    ),
    "flac": Driven(
        "flac",
        _files(
            "src/libFLAC/{}.c",
            "bitmath bitreader bitwriter cpu crc fixed format lpc md5 memory stream_decoder "
            "stream_encoder stream_encoder_framing window",
        ),
        "52",
        "-Iinclude -Isrc/libFLAC/include -DNDEBUG -DFLAC__NO_ASM -DFLAC__HAS_OGG=0 -DHAVE_LROUND "
        "-DHAVE_STDINT_H -DHAVE_INTTYPES_H -DHAVE_FSEEKO -DHAVE_BSWAP16 -DHAVE_BSWAP32 "
        "-DPACKAGE_VERSION='\"\"'",
    ),
    # These two have so many small files that reading headers would take most of a build.
    # Box2D keeps only the kind of joint that its driver uses.
    "big_integers": Driven(
        "libtommath",
        "joined_*.c",
        "50",
        prepare="cat bn_cutoffs.c bn_mp_[2a-d]*.c > joined_1.c && "
        "cat bn_mp_[e-m]*.c > joined_2.c && cat bn_mp_[nr-z]*.c > joined_3.c && "
        "cat bn_s_mp_[a-mr-t]*.c > joined_4.c",
    ),
    "box2d": Driven(
        "box2d",
        "joined_*.cpp",
        "650",
        "-Iinclude -Isrc -Isrc/dynamics -DNDEBUG",
        "cat src/collision/b2_[b-c]*.cpp > joined_1.cpp && "
        "cat src/collision/b2_[d-z]*.cpp src/common/*.cpp > joined_2.cpp && "
        "sed '/case e_[^r].*Joint:/,/break;/d' src/dynamics/b2_joint.cpp | cat - "
        "src/dynamics/b2_revolute_joint.cpp > joined_3.cpp && rm src/dynamics/*joint.cpp && "
        "cat src/dynamics/*.cpp > joined_4.cpp",
    ),
    "celt": Driven(
        "opus",
        _files(
            "celt/{}.c",
            "bands celt celt_decoder celt_encoder celt_lpc cwrs entcode entdec entenc kiss_fft "
            "laplace mathops mdct modes pitch quant_bands rate vq",
        ),
        "1300",
        "-Iinclude -Icelt -DOPUS_BUILD -DCUSTOM_MODES -DFIXED_POINT -DDISABLE_FLOAT_API "
        "-DVAR_ARRAYS",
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
