"""Adds to a winning profile what the lock needs for noticing edits, and what `show` explains."""

import os
from concurrent.futures import ThreadPoolExecutor

from wt_build.decisions import in_force, unit_scope
from wt_build.project.inputs import included_files
from wt_build.project.profile import Profile, Unit
from wt_build.sandbox.runners import CORES
from wt_build.shim.inject import applicable
from wt_build.shim.units import source_of
from wt_build.toolchain.symbols import demangled
from wt_build.tuning.subject import Subject


def annotate(profile: Profile, subject: Subject) -> None:
    tuned, shares = profile.tuned_units, subject.spots.unit_shares
    with ThreadPoolExecutor(CORES) as pool:
        found = pool.map(lambda name: included_files(subject.workspace, subject.units[name]), tuned)
    for (name, unit), headers in zip(tuned.items(), found, strict=True):
        unit.headers = headers
        choices = in_force(profile.decisions, unit_scope(name))
        if declined := choices.keys() - applicable(subject.units[name].call, choices).keys():
            unit.facts["declines"] = ",".join(sorted(declined))
        if name in subject.hot and name in shares:
            functions = demangled(subject.spots.functions_of(name)[:3])
            unit.facts |= {"share": f"{shares[name]:.2f}", "hot": ";".join(functions)}
    _list_skipped(profile, subject)


def _list_skipped(profile: Profile, subject: Subject) -> None:
    """Namesakes of tuned units are listed so that the shim can tell them from a build with other
    options, and so that exported flags do not reach them.
    """
    sources = set(map(source_of, profile.tuned_units))
    objects = {unit.facts["object"] for unit in profile.tuned_units.values()}
    for record in subject.compiles:
        name, made = record.unit, os.path.basename(record.output)
        namesake = source_of(name) in sources or made in objects
        if name and name not in profile.units and (namesake or name in subject.skipped):
            reason = subject.skipped.get(name, "it is not part of the hot code")
            profile.units[name] = Unit({"skipped": reason, "object": made})
