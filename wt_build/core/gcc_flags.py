"""GCC's flags for training, and for using what that counted."""

from wt_build.core.call import Call

TRAINING, USING_EVIDENCE = "-fprofile-generate", "-fprofile-use"
# Without it, GCC builds for size each function that has no counts.
PARTIAL = "-fprofile-partial-training"
STALE_EVIDENCE = "coverage-mismatch"


# The tuner puts this source beside the counters. It stands between the program and these functions.
SAVING_SOURCE = "save_counts.c"
_ENDING = ("_exit", "_Exit", "quick_exit", "raise", "kill")


def saving_counts(folder: str) -> list[str]:
    """For a link, so that counts outlast any end of the program but a crash."""
    wraps = ",".join(f"--wrap={name}" for name in _ENDING)
    return [f"-Wl,{wraps}", "-fPIC", "-w", "-x", "c", f"{folder}/{SAVING_SOURCE}", "-x", "none"]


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
