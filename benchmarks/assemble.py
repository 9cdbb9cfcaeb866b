"""Writes the policy's workloads as FOLDER/training and FOLDER/held-out, those that are
compared with the peers as FOLDER/compared, those with a second mode as FOLDER/two-modes, and
those for two_compilers.py as FOLDER/two-compilers.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import catalogue
import tomlkit
from comparison.contest import SECOND_INPUT
from debian_source import unpack_upstream
from harness import shell
from inputs import phrases, prose, records
from programs import PROGRAMS, Program
from two_modes import TWO_COMPILERS, TWO_MODES

_FILES = Path(__file__).parent / "workloads"
_KERNEL_HEADER = _FILES / "kernels" / "kernel.h"
_CLANG = "CC=clang-19 CXX=clang++-19"
_MAKEFILE = """CFLAGS = -O2
CXXFLAGS = -O2
CPPFLAGS = -I. {flags}
program: $(addsuffix .o,$(basename $(wildcard {sources})))
\t$({linker}) -o $@ $^ -lm
clean:
\tfind . -name '*.o' -delete
"""


def _kernel(source: Path, level: int, arguments: str, folder: Path) -> dict[str, str]:
    folder.mkdir(parents=True)
    for file in (source, _KERNEL_HEADER):
        shutil.copy(file, folder)
    text = source.read_text()
    return {
        "build": f"gcc -O{level} {source.name} -o kernel" + " -lm" * ("math.h" in text),
        "run": f"./kernel {arguments}".strip(),
        "second": "./kernel 1000" * ("skip_random" in text),
    }


def _driven(
    name: str, program: catalogue.Driven, folder: Path, compilers: str = ""
) -> dict[str, str]:
    unpack_upstream(program.package, folder)
    shell(program.prepare, folder)
    (driver,) = (_FILES / "drivers").glob(f"{name}.c*")
    shutil.copy(driver, folder / f"driver{driver.suffix}")
    for header in (_FILES / "drivers" / "driver.h", _KERNEL_HEADER):
        shutil.copy(header, folder)
    for file, generate in (
        ("prose.txt", prose),
        ("records.json", records),
        ("phrases.json", phrases),
    ):
        if file in program.arguments + program.second:
            generate(folder / file, 0.25, 0)
    sources, linker = (
        f"driver{driver.suffix} {program.sources}",
        "CC" if driver.suffix == ".c" else "CXX",
    )
    (folder / "driver.mk").write_text(
        _MAKEFILE.format(flags=program.flags, sources=sources, linker=linker)
    )
    return {
        "build": f"make -j2 -f driver.mk {compilers}".strip(),
        "run": f"./program {program.arguments}",
        "second": program.second and f"./program {program.second}",
    }


def _upstream(name: str, program: Program, folder: Path) -> dict[str, str]:
    shell(program.configure, program.unpack(name, folder))
    return {"build": program.build, "run": program.run, "second": program.second}


def _makers() -> dict[str, Callable[[Path], dict[str, str]]]:
    """By place: the set, then the source project, then the workload if it has several."""
    makers = {}
    for name, (level, rounds) in catalogue.TRAINING_KERNELS.items():
        source = _FILES / "training_kernels" / f"{name}.c"
        makers[f"training/{name}"] = partial(_kernel, source, level, str(rounds))
    for name, program in catalogue.TRAINING_PROGRAMS.items():
        place = f"training/{program.package}/{name}"
        makers[place] = partial(_driven, name, program)
        makers[f"{place}-clang"] = partial(_driven, name, program, compilers=_CLANG)
    kernels = sorted(_KERNEL_HEADER.parent.glob("*.c"))
    for source in kernels:
        makers[f"held-out/{source.stem}"] = partial(_kernel, source, 3, "")
    for name, program in catalogue.HELD_OUT_PROGRAMS.items():
        makers[f"held-out/{program.package}"] = partial(_driven, name, program)
    for name in catalogue.HELD_OUT_BUILDS:
        makers[f"held-out/{name}"] = makers[f"compared/real/{name}"] = partial(
            _upstream, name, PROGRAMS[name]
        )
    for name, program in TWO_MODES.items():
        makers[f"two-modes/{name}"] = partial(_upstream, name, program)
    for name, program in TWO_COMPILERS.items():
        makers[f"two-compilers/{name}"] = partial(_upstream, name, program)
    makers["two-compilers/xxhash"] = makers["held-out/xxhash"]
    for name, program in catalogue.COMPARED_PROGRAMS.items():
        makers[f"compared/real/{program.package}"] = partial(_driven, name, program)
    for source in (*kernels[::3], *(_FILES / "irregular_kernels").glob("*.c")):
        makers[f"compared/kernels/{source.stem}"] = partial(_kernel, source, 3, "")
    return makers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "places", nargs="*", help="write only these, such as training or held-out/lua"
    )
    arguments = parser.parse_args()
    makers = _makers()
    for wanted in arguments.places:
        if not any(Path(place).is_relative_to(wanted) for place in makers):
            parser.error(f"no workload is in {wanted}")
    for place, make in makers.items():
        if not any(map(Path(place).is_relative_to, arguments.places or ["."])):
            continue
        settings = arguments.folder / place / "warmtuner.toml"
        if not settings.exists():
            shutil.rmtree(settings.parent, ignore_errors=True)  # Left by an interrupted run.
            commands = make(settings.parent)
            if second := commands.pop("second"):
                settings.with_name(SECOND_INPUT).write_text(tomlkit.dumps({"run": second}))
            settings.write_text(tomlkit.dumps(commands))


if __name__ == "__main__":
    main()
