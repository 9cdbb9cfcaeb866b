"""A profile in words."""

from pathlib import Path

from wt_build.decisions import PROGRAM, unit_scope
from wt_build.project.profile import Profile
from wt_build.shim.options import PROGRAM_WIDE, all_options
from wt_build.shim.units import source_of

_OPTIONS = all_options()
_MOST_PLAIN_UNITS = 40


def _flags_by_scope(profile: Profile) -> dict[str, str]:
    flags: dict[str, list[str]] = {}
    ordered = sorted(
        profile.decisions, key=lambda d: (d.option != "level", d.option not in PROGRAM_WIDE, d)
    )
    for scope, name, value in ordered:
        flags.setdefault(scope, []).extend(_OPTIONS[name].flags(value) or ["-fprofile-use"])
    return {scope: " ".join(listed) for scope, listed in flags.items()}


def decision_lines(profile: Profile) -> list[str]:
    flags = _flags_by_scope(profile)
    count = len(profile.tuned_units)
    shared = f"  {count} unit{'s' * (count != 1)}: {flags[PROGRAM]}" if PROGRAM in flags else ""
    own = ((name, flags.get(unit_scope(name))) for name in profile.tuned_units)
    return [line for line in (shared, *(f"  {source_of(n)}: {f}" for n, f in own if f)) if line]


def profile_lines(profile: Profile, root: Path, installed: str, every_unit: bool) -> list[str]:
    """`installed` is the compiler that wt-cc runs here by default."""
    facts, flags = profile.facts, _flags_by_scope(profile)
    lines = [f"Profile for {profile.compiler}"]
    if "speedup" in facts:
        interval = facts.get("interval", "").replace("-", " to ")
        lines.append(f"  measured: {facts['speedup']}x (95% interval {interval})")
    lines += [f"  program:  {name}" for name in profile.products]
    lines += [f"  build:    {facts['rebuild']}"] if "rebuild" in facts else []
    lines += [f"  every unit below: {flags[PROGRAM]}"] if PROGRAM in flags else []
    units = sorted(profile.units.items(), key=lambda pair: -float(pair[1].facts.get("share", 0)))
    plain = [
        n for n, u in units if "share" not in u.facts and unit_scope(n) not in flags and u.is_tuned
    ]
    hidden = set() if every_unit else set(plain[_MOST_PLAIN_UNITS:])
    for name, unit in units:
        if name in hidden:
            continue
        if not unit.is_tuned:
            lines.append(f"  {source_of(name)}: left alone, since {unit.facts['skipped']}")
            continue
        about = [f"own level -O{unit.facts['level']}"] if "level" in unit.facts else []
        if "share" in unit.facts:
            functions = unit.facts.get("hot", "").replace(";", ", ")
            about.insert(0, f"{float(unit.facts['share']):.0%} of the time, in {functions}")
        about += ["PGO data"] if unit.pgo_data else []
        lines.append(f"  {source_of(name)}: {'; '.join(about)}")
        lines += [f"    {flags[unit_scope(name)]}"] if unit_scope(name) in flags else []
    lines += [f"  and {len(hidden)} more units like those (--all lists them)"] if hidden else []
    stale = profile.stale_parts(root)
    if installed != profile.compiler:
        stale.append(f"the default compiler here is {installed}, which gets none of these flags")
    lines += [f"  stale: {problem}" for problem in stale]
    return lines + ["  Run `warmtuner tune` to renew it."] * bool(stale)
