"""Asks the installed GCC what it accepts and what it does by default."""

import os
import re
import subprocess
from functools import cache

from wt_build.core.errors import UserError
from wt_build.core.options import ISA_EXTENSIONS, all_options
from wt_build.shim import plugin
from wt_build.shim.compilers import parse_identity

SUPPORTED_VERSIONS = range(11, 16)
_X86_LEVELS = ("x86-64-v2", "x86-64-v3", "x86-64-v4")
_SETTING = re.compile(r"^  (?:-f|--param=|-m)([\w.-]+)(=\S*)?[ \t]+(\S+)$", re.MULTILINE)


def _ask(compiler: str, *args: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [compiler, *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**os.environ, "LC_ALL": "C", "WARMTUNER": "off"},
        start_new_session=True,
    )


@cache
def identity(compiler: str) -> str:
    return parse_identity(_ask(compiler, "-v").stderr)


@cache
def lto_plugin(compiler: str) -> str:
    return os.fsdecode(_ask(compiler, "-print-file-name=liblto_plugin.so").stdout).strip()


@cache
def plugin_for(compiler: str) -> str:
    """Our own plugin. Raises plugin.UnavailableError."""
    return plugin.locate(compiler, identity(compiler))


def is_supported(compiler_identity: str) -> bool:
    family, version, _ = compiler_identity.split()
    return family == "gcc" and int(version.partition(".")[0]) >= SUPPORTED_VERSIONS.start


def _accepts(compiler: str, flags: list[str]) -> bool:
    done = _ask(compiler, "-O2", *flags, "-xc", "-S", "-o", os.devnull, os.devnull)
    return done.returncode == 0 and not done.stderr


@cache
def accepted_values(compiler: str) -> dict[str, list[str]]:
    """The part of the option table that this compiler takes without a complaint."""
    options = {name: o for name, o in all_options().items() if o.values != ["*"]}

    def accepted(choices: list[tuple[str, str]]) -> list[tuple[str, str]]:
        flags = [flag for name, value in choices for flag in options[name].flags(value)]
        if _accepts(compiler, flags):
            return choices
        half = len(choices) // 2
        return accepted(choices[:half]) + accepted(choices[half:]) if half else []

    values: dict[str, list[str]] = {}
    # GCC checks only the last value of some options, so a batch holds one value of each.
    for rank in range(max(len(option.values) for option in options.values())):
        batch = [(name, o.values[rank]) for name, o in options.items() if rank < len(o.values)]
        for name, value in accepted(batch):
            values.setdefault(name, []).append(value)
    return values


@cache
def defaults(compiler: str, flags: tuple[str, ...]) -> dict[str, str]:
    """The value that each option has under `flags`, where GCC says."""
    listing = _ask(compiler, *flags, "-Q", "--help=optimizers", "--help=params", "--help=target")
    spelled = {"[enabled]": "on", "[disabled]": "off"}
    # -falign-loops is listed as a switch and then with its value, which is the one to keep.
    rows = _SETTING.findall(listing.stdout.decode())
    return {name: spelled.get(value, value) for name, _, value in rows}


def _extensions(compiler: str, *flags: str) -> set[str]:
    target = defaults(compiler, flags)
    return {name for name in ISA_EXTENSIONS.split() if target.get(name) == "on"}


def clone_levels(compiler: str) -> list[str]:
    """Those that this machine can run and check, the highest first."""
    here = _extensions(compiler, "-march=native")
    if "fma" in _extensions(compiler) or not identity(compiler).split()[2].startswith("x86_64"):
        return []
    return [v for v in ("v4", "v3") if _extensions(compiler, f"-march=x86-64-{v}") <= here]


def cpu_choices(compiler: str, cpu: str) -> list[dict[str, str]]:
    """The instruction sets that `--cpu` allows, the widest first. `native` is resolved."""
    if not all_options()["arch"].allows(cpu) and cpu != "native":
        raise UserError(f"--cpu {cpu!r} is not a CPU name. Use portable, native or a -march value.")
    if not _accepts(compiler, [f"-march={cpu}"]):
        raise UserError(
            f"{compiler} does not know the CPU {cpu!r}. Use portable, native or a name from "
            f"`{os.path.basename(compiler)} --help=target`, such as x86-64-v3."
        )
    allowed = _extensions(compiler, f"-march={cpu}")
    if lacking := allowed - _extensions(compiler, "-march=native"):
        raise UserError(
            f"this machine cannot run and check code for {cpu}: it lacks "
            f"{', '.join(sorted(lacking))}. Tune on such a CPU, or name an older one."
        )
    arch = defaults(compiler, (f"-march={cpu}",))["arch"]
    implied = _extensions(compiler, f"-march={arch}")
    differences = [*sorted(allowed - implied), *(f"no-{x}" for x in sorted(implied - allowed))]
    choices = [{"arch": arch} | ({"isa": ",".join(differences)} if differences else {})]
    own = _extensions(compiler)
    for level in _X86_LEVELS[:0:-1] if allowed else ():
        if level != arch and own < _extensions(compiler, f"-march={level}") <= allowed:
            choices.append({"arch": level})
    for choice in choices:
        if "fma" in (_extensions(compiler, f"-march={choice['arch']}") | allowed) - own:
            choice["fp-contract"] = "off"  # A fused multiply-add rounds differently.
    return choices
