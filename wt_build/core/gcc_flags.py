"""Turns choices into GCC's flags for one compile, without undoing anything the user asked for."""

from wt_build.core.call import Call
from wt_build.core.options import find_option

HANDS_OFF = (
    "-fsanitize=", "--coverage", "-coverage", "-ftest-coverage", "-fprofile-",
    "-fbranch-probabilities", "-fauto-profile", "-ffreestanding", "-mcmodel=kernel", "-pg",
    "-finstrument-functions",
)  # fmt: skip
_MACHINE_OPTIONS_THAT_KEEP_THE_ISA = (
    "-m64", "-mtune=", "-mno-omit-leaf-frame-pointer", "-momit-leaf-frame-pointer",
    "-mcmodel=", "-mtls-", "-mno-red-zone", "-mprefer-vector-width=", "-mbranch-protection=",
    "-mindirect-branch", "-mfunction-return", "-mshstk", "-mfpmath=sse",
)  # fmt: skip
NO_OPTIMISATION = "it is built without optimisation"
TRAINING, USING_EVIDENCE = "-fprofile-generate", "-fprofile-use"
# Without it, GCC builds for size each function that has no counts.
PARTIAL = "-fprofile-partial-training"
STALE_EVIDENCE = "coverage-mismatch"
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
        if option.name == "--param":
            spelled.add(option.value.partition("=")[0])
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


def flags_for(call: Call, choices: dict[str, str]) -> list[str]:
    """The flags that follow the user's own, PGO aside."""
    choices = applicable(call, choices)
    flags = []
    for name, value in choices.items():
        if option := find_option(name):
            flags += option.flags(value)
    if "level" in choices and call.level == "1":
        # -O2 would bring in assumptions that the project was never built with.
        spelled = _spelled_options(call)
        flags += [f"-fno-{x}" for x in ("strict-aliasing", "finite-loops") if x not in spelled]
    if flags and "-Winvalid-pch" in call.names:
        flags.append("-Wno-invalid-pch")  # GCC falls back to the header's text.
    return flags


def _pgo_naming(call: Call, name: str, is_confined: bool) -> list[str]:
    # Data is found by `name`, so not by where the object goes. GCC would find a static function's
    # by its source's path; the plugin has it go by the name alone, and without that by its number.
    naming = [f"-fprofile-prefix-path={call.cwd}", "-dumpdir", "", "-dumpbase", name]
    return naming + ["--param=profile-func-internal-id=1"] * (not is_confined)


def for_training(
    call: Call, args: list[str], folder: str, name: str, threads: bool, is_confined: bool
) -> list[str]:
    """`args`, instrumented to write `folder/name.gcda`. Counting for `threads` is far slower."""
    counters = [f"-fprofile-generate={folder}", *["-fprofile-update=prefer-atomic"] * threads]
    counters += ["-ftest-coverage", f"-fprofile-note={folder}/{name}.gcno"]  # Names the functions.
    # Training turns on -finline-functions, which would count other code than -O1 gives.
    inlines_less = is_confined and call.level == "1" and "-finline-functions" not in call.names
    inlining = ["-fno-inline-functions"] * inlines_less
    return [*counters, *args, *inlining, *_pgo_naming(call, name, is_confined)]


def with_evidence(
    call: Call, args: list[str], folder: str, name: str, is_checked: bool, is_confined: bool
) -> list[str]:
    """`args`, optimised with `folder/name.gcda`.

    -fprofile-use goes first because it turns on passes that a later -fno-tree-vectorize must
    still turn off. GCC's own staleness check covers paths and line numbers too, so it is only
    for a unit that nothing else has checked.
    """
    checks = ["-Wno-missing-profile", *["-Wno-coverage-mismatch"] * is_checked]
    # Without the recording, the object names no folder of this checkout.
    use = [f"-fprofile-use={folder}", "-gno-record-gcc-switches"]
    if is_confined:  # These only read the counts. The plugin turns on the passes.
        use = [f"-fprofile-dir={folder}", "-fbranch-probabilities", "-fprofile-values", PARTIAL]
    return [*use, "-fprofile-correction", *args, *_pgo_naming(call, name, is_confined), *checks]


def uses_evidence(call: Call, choices: dict[str, str]) -> bool:
    return "pgo" in applicable(call, choices)


def optimises_at_link(call: Call) -> bool:
    return any(name.startswith("-flto") for name in call.names)


def crosses_units(call: Call, choices: dict[str, str]) -> bool:
    return choices.get("lto") == "on" and "lto" not in _spelled_options(call)


def relocation_flags(prefix_map: str) -> list[str]:
    """So that a moved copy of the project gives the code that the project itself does."""
    return [f"-ffile-prefix-map={prefix_map}"] if prefix_map else []
