"""Turns choices into flags for one compile, without undoing anything the user asked for."""

from wt_build.core.call import Call
from wt_build.core.options import find_option

HANDS_OFF = (
    "-fsanitize=", "--coverage", "-coverage", "-ftest-coverage", "-fprofile-",
    "-fbranch-probabilities", "-fauto-profile", "-ffreestanding", "-mcmodel=kernel", "-pg",
    "-finstrument-functions", "-fcs-profile-", "-fxray-instrument", "-fpass-plugin", "-emit-llvm",
    "-fembed-bitcode", "-fsanitize-coverage", "-fmemory-profile",
)  # fmt: skip
_MACHINE_OPTIONS_THAT_KEEP_THE_ISA = (
    "-m64", "-mtune=", "-mno-omit-leaf-frame-pointer", "-momit-leaf-frame-pointer",
    "-mcmodel=", "-mtls-", "-mno-red-zone", "-mprefer-vector-width=", "-mbranch-protection=",
    "-mindirect-branch", "-mfunction-return", "-mshstk", "-mfpmath=sse",
)  # fmt: skip
NO_OPTIMISATION = "it is built without optimisation"
# Fat objects hold ordinary code too, so a link that fails with LTO can do without.
WHOLE_PROGRAM_LINK, PLAIN_LINK = "-flto=auto", "-fno-lto"


def reason_to_leave_alone(call: Call) -> str:
    if call.level in ("0", "g"):
        return NO_OPTIMISATION
    found = sorted(name for name in call.names if name.startswith(HANDS_OFF))
    return f"it is built with {found[0].partition('/')[0]}" if found else ""


def _spelled_options(call: Call) -> set[str]:
    """Names, as in the option table, of what the user decided either way."""
    spelled = set()
    for option in call.options:
        if option.name in ("--param", "-mllvm"):
            spelled.add(option.value.lstrip("-").partition("=")[0])
        elif option.name.startswith(("-f", "-m")):
            spelled.add(option.name[2:].removeprefix("no-").partition("=")[0])
            if option.name[1] == "m" and not option.name.startswith(
                _MACHINE_OPTIONS_THAT_KEEP_THE_ISA
            ):
                spelled.update(("arch", "isa", "cpu"))
    return spelled


def applicable(call: Call, choices: dict[str, str]) -> dict[str, str]:
    """The choices that this call leaves open. Raises ValueError for any not in the table."""
    spelled = _spelled_options(call)
    if "-ffp-model=fast" in call.names:
        spelled.add("fast-math")
    if call.level == "fast":  # Any other level would turn its fast-math off.
        spelled.update(("level", "fast-math"))
    if call.writes_side_files:  # PGO data is found by a name that would move those files.
        spelled.add("pgo")
    # Contraction is turned off exactly where we bring FMA in.
    spelled.discard("fp-contract")
    if "arch" in spelled:
        spelled.add("fp-contract")
    kept = {}
    for name, value in sorted(choices.items()):
        option = find_option(name)
        if option is None or not option.allows(value):
            raise ValueError(f"{name} = {value} is not in WarmTuner's table of options")
        if spelled.isdisjoint(option.guards):
            kept[name] = value
    return kept


def flags_for(call: Call, choices: dict[str, str], family: str = "gcc") -> list[str]:
    """The flags that follow the user's own, PGO aside."""
    choices = applicable(call, choices)
    flags = []
    for name, value in choices.items():
        if (option := find_option(name)) and option.is_for(family):
            flags += option.flags(value, family)
    if "level" in choices and call.level == "1":
        # -O2 would bring in assumptions that the project was never built with.
        spelled = _spelled_options(call)
        flags += [f"-fno-{x}" for x in ("strict-aliasing", "finite-loops") if x not in spelled]
    if flags and "-Winvalid-pch" in call.names:
        flags.append("-Wno-invalid-pch")  # GCC falls back to the header's text.
    return flags


def uses_evidence(call: Call, choices: dict[str, str]) -> bool:
    return "pgo" in applicable(call, choices)


def optimises_at_link(call: Call) -> bool:
    return any(name.startswith("-flto") for name in call.names)


def crosses_units(call: Call, choices: dict[str, str]) -> bool:
    return choices.get("lto") == "on" and "lto" not in _spelled_options(call)


def relocation_flags(prefix_map: str) -> list[str]:
    """So that a moved copy of the project gives the code that the project itself does."""
    return [f"-ffile-prefix-map={prefix_map}"] if prefix_map else []
