"""A throwaway project, and what tests do with one."""

import contextlib
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import forked

from wt_build.build.records import load_records
from wt_build.core.decisions import PROGRAM, from_choices, unit_scope
from wt_build.core.options import all_options
from wt_build.core.profile import Profile, Unit, read_profiles, write_profiles
from wt_build.core.units import file_checksum, source_of
from wt_build.pipeline.profile.target import find_target
from wt_build.pipeline.record.session import record
from wt_build.settings import load_settings
from wt_build.toolchain.detection import identity

HOT = """#include "hot.h"
static unsigned char from[4096], to[4096];
static void mix(unsigned char *out, const unsigned char *in, int size, int round) {
    for (int i = 0; i < size; i++)
        out[i] = (unsigned char)(out[i] + (in[i] ^ round) + i);
}
unsigned work(int rounds, int size) {
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        mix(to, from, size, round);
        sum = sum * 31 + to[round % size];
    }
    return sum;
}
"""
MAIN = """#include <stdio.h>
#include <stdlib.h>
#include "hot.h"
int main(int argc, char **argv) {
    printf("%u\\n", work(argc > 1 ? atoi(argv[1]) : 12000, 4000 + argc));
    return 0;
}
"""
# -O2 does not vectorise HOT and -O3 does, so its gain is far beyond any machine's noise.
SOURCES = {"hot.c": HOT, "main.c": MAIN, "hot.h": "unsigned work(int rounds, int size);\n"}
MAKEFILE = """CFLAGS = -O2
app: main.o hot.o
\t$(CC) $(CFLAGS) -o $@ main.o hot.o
clean:
\trm -f app *.o *.d
-include main.d hot.d
"""
SHIM_PYTHON = (Path(__file__).parents[1] / ".tools/shim-python").resolve()
OWN_FILES = ("warmtuner.toml", "warmtuner.lock", "warmtuner.pgo", ".warmtuner")


def replaced(text, old, new):
    """A source that has changed must not quietly go on being used as it is."""
    assert old in text
    return text.replace(old, new)


def only(*options):
    """Settings that deny every other option, so that the search soon runs out of candidates."""
    denied = json.dumps([name for name in all_options() if name not in options])
    plugin = "" if {"clones", "inline", "lto"} & set(options) else "plugin = false\n"
    return f"deny = {denied}\n{plugin}"


@contextlib.contextmanager
def target_of(project):
    with record(project.root, load_settings(project.root)) as session:
        yield find_target(session), session


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def _checked(done, status):
    assert status in (None, done.returncode), f"{done.args}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.outside = Path(tempfile.mkdtemp(dir=root.parent))
        self.env = {}

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)
        return self

    def with_program(self, settings=""):
        return self.write(SOURCES | {"Makefile": MAKEFILE, "warmtuner.toml": settings})

    def clone(self, root):
        shutil.copytree(self.root, root, ignore=shutil.ignore_patterns(".warmtuner", "build*"))
        return Project(root)

    def start(self, command, cwd=".", env=None, **options):
        streams = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "stdin": subprocess.DEVNULL,
        }
        return subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=self.root / cwd,
            env=os.environ | {"PWD": str(self.root / cwd)} | self.env | (env or {}),
            errors="surrogateescape",
            **streams | options,
        )

    def run(self, command, status=0, **options):
        process = self.start(command, **options)
        stdout, stderr = process.communicate(timeout=300)
        return _checked(
            subprocess.CompletedProcess(command, process.returncode, stdout, stderr), status
        )

    def warmtuner(self, arguments, status=0):
        environment = os.environ | {"PWD": str(self.root)} | self.env
        return _checked(forked.run(shlex.split(arguments), self.root, environment), status)

    def tool(self, name, script):
        """Puts a shell script first on PATH."""
        path = self.outside / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        self.env["PATH"] = f"{self.outside}:{os.environ['PATH']}"
        return path

    def spy(self, before="", names=("gcc", "cc", "g++", "c++")):
        """Real compilers that log their arguments, after running `before`."""
        log = self.outside / "calls"
        log.mkdir(exist_ok=True)
        for name in names:
            note = f'[ "$*" = -v ] || printf "%s\\0" "$@" > {log}/$(date +%s%N)-$$'
            self.tool(name, f'{note}\n{before}\nexec {shutil.which(name)} "$@"')
        return self

    def calls(self):
        """What the spies saw since this was last asked."""
        files = sorted((self.outside / "calls").iterdir())
        calls = [os.fsdecode(file.read_bytes()).split("\0")[:-1] for file in files]
        for file in files:
            file.unlink()
        return calls

    def give_profile(self, build, choices, units=None, cwd=".", others=(), narrow=None):
        """Writes a profile for what `build` compiles, without searching. Returns it."""
        (self / "warmtuner.toml").touch()
        folder = Path(tempfile.mkdtemp(dir=self.outside))
        self.run(build, cwd=cwd, env={"WARMTUNER_RECORD": str(folder)})
        records = [each for each in load_records(folder) if each.unit]
        chosen = {r.unit: r for r in records if units is None or source_of(r.unit) in units}
        decisions = from_choices(PROGRAM, choices)
        entries = {}
        for name, compiled in chosen.items():
            facts = {"object": Path(compiled.output).name, "level": compiled.call.level}
            entries[name] = Unit(facts | {"source": file_checksum(compiled.source)})
            decisions |= from_choices(unit_scope(name), (units or {}).get(source_of(name), {}))
            for place, made in (narrow or {}).items():
                kind = "site" if ":" in place else "function"
                decisions |= from_choices(f"{kind}:{name}:{place}", made)
        profile = Profile(identity(records[0].compiler), decisions, entries)
        write_profiles(self.root, [*others, profile])
        if (self.outside / "calls").exists():
            self.calls()
        return profile

    def tune(self, options="--run ./app", **more):
        budget = "" if "--budget" in options else "--budget 40s "
        line = f"tune --json {budget}{options}"
        return json.loads(
            (self.run(f"warmtuner {line}", **more) if more else self.warmtuner(line)).stdout
        )

    def refuses(self, options):
        budget = "" if "--budget" in options else "--budget 40s "
        before = self.state(ignoring=(".warmtuner",))
        message = self.warmtuner(f"tune {budget}{options}", status=1).stderr
        assert self.state(ignoring=(".warmtuner",)) == before
        return message

    def is_measured(self, binary):
        return self.run(f"warmtuner show {shlex.quote(binary)}", status=None).returncode == 0

    @property
    def profile(self):
        (profile,) = (p for p in read_profiles(self.root) if not p.is_fallback)
        return profile

    def records(self):
        return load_records(self / ".warmtuner/records")

    def state(self, ignoring=OWN_FILES, folder="."):
        """Every file's contents and time."""
        base = self.root / folder
        paths = (p for p in base.rglob("*") if p.relative_to(base).parts[0] not in ignoring)
        return {
            path: os.readlink(path)
            if path.is_symlink()
            else path.is_file()
            and (hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_mtime_ns)
            for path in paths
        }


class Cluster:
    """A Dask scheduler and two workers on loopback, each a process of its own."""

    def __init__(self, folder):
        self.folder, file = folder, folder / "scheduler.json"
        listening = "--host 127.0.0.1 --port 0 --dashboard-address 127.0.0.1:0 --no-dashboard"
        self.scheduler = self._start(f"scheduler {listening} --scheduler-file {file}")
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address, self.workers = json.loads(file.read_text())["address"], []
        self.add_worker()
        self.add_worker()

    def _start(self, arguments):
        return subprocess.Popen(["dask", *arguments.split()], stderr=subprocess.DEVNULL)

    def add_worker(self):
        options = f"--no-nanny --no-dashboard --nthreads 1 --local-directory {self.folder}"
        self.workers.append(self._start(f"worker {self.address} --host 127.0.0.1 {options}"))
