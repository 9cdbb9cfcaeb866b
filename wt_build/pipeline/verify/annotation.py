"""Adds to a winning profile what the lock needs for noticing edits, and what `show` explains."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from wt_build.build.inputs import included_files
from wt_build.core.decisions import in_force, unit_scope
from wt_build.core.profile import Profile, Unit
from wt_build.core.staleness import code_checksum, inputs_of
from wt_build.core.units import option_facts, source_of
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.processes import CORES
from wt_build.toolchain.symbols import demangled


def annotated(session: Session, target: Target, profile: Profile) -> Profile:
    shares = target.spots.unit_shares

    def described(name: str) -> Unit:
        unit, record = profile.units[name], target.units[name]
        facts, choices = dict(unit.facts), in_force(profile.decisions, unit_scope(name))
        if declined := choices.keys() - target.toolchain.applicable(record.call, choices).keys():
            facts["declines"] = ",".join(sorted(declined))
        if name in target.hot and name in shares:
            functions = demangled(target.spots.functions_of(name)[:3])
            facts |= {"share": f"{shares[name]:.2f}", "hot": ";".join(functions)}
        headers, layout = (
            included_files(session.workspace, record),
            session.workspace.layout(record.cwd),
        )
        facts["tokens"] = code_checksum(list(map(layout.path, inputs_of(name, facts, headers))))
        return Unit(facts | option_facts(record.call), headers, unit.evidence)

    with ThreadPoolExecutor(CORES) as pool:
        tuned = profile.tuned_units
        units = dict(zip(tuned, pool.map(described, tuned), strict=True))
    # Namesakes of tuned units are listed so that the shim can tell them from a build with other
    # options, and so that exported flags do not reach them.
    sources, objects = set(map(source_of, units)), {unit.facts["object"] for unit in units.values()}
    for record in session.baseline.compiles:
        name, made = record.unit, os.path.basename(record.output)
        is_namesake = source_of(name) in sources or made in objects
        if name and name not in units and (is_namesake or name in target.skipped):
            reason = target.skipped.get(name, "it is not part of the hot code")
            units[name] = Unit({"skipped": reason, "object": made} | option_facts(record.call))
    return replace(profile, units=units)
