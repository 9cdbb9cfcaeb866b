"""How each corpus project is configured and built: GCC at -O2, the largest ones cut down."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.debian_source import unpack_upstream

CORPUS = Path(__file__).with_name("corpus.parquet")


class Recipe(NamedTuple):
    configure: str
    build: str = "make -j$(nproc)"


def _cmake(options: str, target: str = "all") -> Recipe:
    """CMake remembers the compiler's full path, so configuring has to be part of the build."""
    configure = f"cmake -B out -DCMAKE_C_FLAGS=-O2 -DCMAKE_BUILD_TYPE=None {options}"
    return Recipe("true", f"{configure} && make -C out -j$(nproc) {target}")


_LINUX_OPTIONS = (
    "64BIT CC_OPTIMIZE_FOR_PERFORMANCE PRINTK TTY BLOCK PROC_FS SYSFS NET UNIX INET FUTEX EPOLL"
)

RECIPES = {
    "cjson": _cmake("-DENABLE_CJSON_UTILS=ON -DENABLE_CJSON_TEST=OFF"),
    "json-c": _cmake("-DBUILD_STATIC_LIBS=OFF -DBUILD_TESTING=OFF"),
    "libevent": Recipe(
        "./configure CFLAGS=-O2 --disable-shared --disable-openssl --disable-libevent-regress"
    ),
    "libuv1": _cmake("-DBUILD_TESTING=OFF", "uv_a"),
    "tmux": Recipe("./configure CFLAGS=-O2"),
    "nginx": Recipe(
        "CFLAGS=-O2 ./configure --without-http_rewrite_module --with-http_v2_module"
        " --with-stream --with-mail"
    ),
    "git": Recipe(
        "true", "make -j$(nproc) git CFLAGS=-O2 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_OPENSSL=1"
    ),
    "redis": Recipe("true", "make -j$(nproc) -C src MALLOC=libc OPTIMIZATION=-O2 DEBUG="),
    "sqlite3": Recipe(
        "./configure CFLAGS=-O2 --disable-shared --disable-tcl --enable-fts5 --enable-rtree",
        "make -j$(nproc) sqlite3",
    ),
    "libzstd": Recipe("true", "make -j$(nproc) -C programs zstd CFLAGS=-O2 ZSTD_LEGACY_SUPPORT=0"),
    "vim": Recipe(
        "./configure CFLAGS=-O2 --with-features=huge --disable-gui --without-x --disable-nls",
        "make -j$(nproc) -C src vim",
    ),
    "ffmpeg": Recipe(
        "./configure --optflags=-O2 --disable-debug --disable-asm --disable-autodetect"
        " --disable-doc --disable-everything --disable-swscale --disable-faan --disable-programs"
        " --enable-decoder=h264,vp8,aac,flac,vorbis,opus,png"
        " --enable-demuxer=mov,matroska,ogg,mpegts,wav --enable-muxer=mp4,matroska",
        # These two are code from another project.
        "make -j$(nproc) CONFIG_FDCTDSP= CONFIG_IDCTDSP=",
    ),
    "linux": Recipe(
        f"make tinyconfig && for option in {_LINUX_OPTIONS}; do scripts/config -e $option; done"
        " && scripts/config -d CC_OPTIMIZE_FOR_SIZE -d IPV6 && make olddefconfig prepare",
        "make -j$(nproc) -o tools/objtool kernel/ mm/ fs/ lib/ block/ net/",
    ),
    "postgresql-15": Recipe(
        "./configure CFLAGS=-O2 --without-readline", "make -j$(nproc) -C src/backend"
    ),
}


def configured_tree(project: str, work: Path) -> Path:
    """The project's source under `work`, configured and not yet built."""
    tree, stamp = work / project, work / f"{project}.configured"
    if not stamp.exists():
        shutil.rmtree(tree, ignore_errors=True)
        unpack_upstream(project, tree)
        with (work / f"{project}.log").open("w") as log:
            command = RECIPES[project].configure
            subprocess.run(command, shell=True, cwd=tree, stdout=log, stderr=log, check=True)
        stamp.touch()
    return tree
