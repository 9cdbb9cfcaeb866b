"""Servers, Python extensions and a large program, with the settings that tune each."""

import os
from dataclasses import dataclass, field
from typing import Any

from inputs import events, prose
from programs import Program

# PostgreSQL does not run as root.
_USER = "unshare -U --map-user=1000 --map-group=1000 " * (os.geteuid() == 0)
_POSTGRES = f"{_USER}stage/bin/postgres -D data -p 54391 -k '' -F -c autovacuum=off"
_TO_POSTGRES = "-h 127.0.0.1 -p 54391 -U bench"
_REDIS = "src/redis-cli -p 54390"


@dataclass(frozen=True)
class Shipped:
    """`product` is a pattern. `rival` is the project's own recipe, where it has one."""

    program: Program
    product: str
    settings: dict[str, Any] = field(default_factory=dict)
    rival: str = ""
    is_from_pypi: bool = False
    # For the hand recipe: rebuilds what the project's own build makes only once.
    first_step: str = "true"
    # What the linker writes, for a program that is large enough to try BOLT on.
    linked: str = ""


def _extension(name: str, test: str, inputs: dict[str, Any], budget: str) -> Shipped:
    program = Program(
        name,
        "venv/bin/pip install -q .",
        "venv/bin/python bench.py",
        configure="python -m venv venv && venv/bin/pip install -q pytest",
        test=test,
        inputs=inputs,
    )
    product = f"venv/lib/*/site-packages/**/*{name}*.so"
    return Shipped(program, product, {"budget": budget}, is_from_pypi=True)


SHIPPED = {
    "ujson": _extension("ujson", "venv/bin/pytest -q tests", {"events.json": (events, 2)}, "3m"),
    "regex": _extension(
        "regex",
        "cd venv && bin/python -m unittest regex.tests.test_regex 2>&1",
        {"prose.txt": (prose, 0.5)},
        "3m",
    ),
    "redis": Shipped(
        Program(
            "redis",
            "make -j2 MALLOC=libc",
            "src/redis-benchmark -p 54390 -n 60000 -P 32 -c 8 -r 10000 --csv "
            f"-t set,get,incr,lpush,rpop,sadd,hset,zadd && {_REDIS} hlen no-such-key",
            test="./runtest --clients 2 --baseport 21400 "
            + " ".join(f"--single unit/type/{kind}" for kind in ("string", "incr", "hash", "zset")),
        ),
        "src/redis-server",
        {
            "serve": "src/redis-server --bind 127.0.0.1 --port 54390 --save ''",
            "ready": f"{_REDIS} ping",
            "guard": r'^"\w+",(?:"[\d.]+",){5}"([\d.]+)",.*',
            "budget": "7m",
        },
        linked="src/redis-server",
        first_step="make -C deps hiredis linenoise lua hdr_histogram",
    ),
    "postgresql": Shipped(
        Program(
            "postgresql-15",
            "make -s -j2 -C src/backend install",
            f"stage/bin/pgbench {_TO_POSTGRES} -n -t 1500 --random-seed 1 -l postgres > /dev/null"
            " && sort -nk3 pgbench_log.* | awk 'NR == 1485 { print \"p99\", $3 }'"
            f" && rm pgbench_log.* && stage/bin/psql {_TO_POSTGRES} postgres -o total.txt"
            " -c 'select sum(abalance) from pgbench_accounts where aid < 3000'",
            configure="./configure -q --prefix=$PWD/stage --without-readline --without-zlib"
            f" && make -s -j2 install && {_USER}stage/bin/initdb -U bench -D data"
            f" && {{ {_POSTGRES} & sleep 2; stage/bin/pgbench {_TO_POSTGRES} -iq postgres;"
            " kill $!; wait; }",
            test=f"{_USER}make -s check",
        ),
        "stage/bin/postgres",
        {
            "serve": _POSTGRES,
            "ready": f"stage/bin/pg_isready {_TO_POSTGRES} -d postgres",
            "guard": r"p99 (\d+)",
            "output": "total.txt",
            "budget": "30m",
        },
        linked="src/backend/postgres",
    ),
    "cpython": Shipped(
        Program(
            "python3.11",
            "make -s -j2",
            "./python bench.py",
            configure="./configure -q",
            test="./python -m test -j2 --pgo",
        ),
        "python",
        {"budget": "30m"},
        linked="python",
        rival="./configure -q --enable-optimizations --with-lto && make -s -j2",
    ),
}
