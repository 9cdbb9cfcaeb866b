"""What a candidate must pass, beyond its own runs, before it may lead."""

from wt_build.decisions import Candidate
from wt_build.project.variant import TrialError, Variant
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain import clones
from wt_build.tuning.baseline import Baseline

_OLDER_CPUS = {"v3": ["x86-64"], "v4": ["x86-64", "x86-64-v3"]}


def vet(workspace: Workspace, baseline: Baseline, candidate: Candidate, variant: Variant) -> None:
    """Runs the clones that this CPU would not take. Raises TrialError."""
    options = {decision.option for decision in candidate}
    if options & {"clones", "fp-contract"} and "fast-math" not in options:
        for place, file in variant.files.items():
            own = baseline.variant.files[place]
            if clones.fuses_complex_arithmetic(file) and not clones.fuses_complex_arithmetic(own):
                raise TrialError("GCC fused a multiply and an add")
    levels = {decision.value for decision in candidate if decision.option == "clones"}
    for cpu in _OLDER_CPUS[max(levels)] if levels else ():
        folder = workspace.new_folder()
        files = {place: folder / str(number) for number, place in enumerate(variant.files)}
        if not any([clones.pretend_cpu(variant.files[p], files[p], cpu) for p in files]):  # noqa: C419
            raise TrialError("clones could not be checked", ", since the program has no symbols")
        for workload in filter(None, (baseline.workload, baseline.holdout)):
            try:
                workload.time(Variant(files))
            except TrialError as error:
                raise TrialError(f"{error.reason} on {cpu}", error.detail) from error
