"""A profile in words."""

from pathlib import Path

from wt_build.core.decisions import PROGRAM, Candidate, kind_of, place_of, unit_of, unit_scope
from wt_build.core.lock import ABSENT, GUESTS
from wt_build.core.options import all_options
from wt_build.core.profile import Profile
from wt_build.core.units import source_of
from wt_build.toolchain.symbols import demangled

_OPTIONS = all_options()
_MOST_PLAIN_UNITS = 40


def _flags_by_scope(decisions: Candidate) -> dict[str, str]:
    flags: dict[str, list[str]] = {}
    ordered = sorted(
        decisions,
        key=lambda d: (d.option != "level", "program" not in _OPTIONS[d.option].traits, d),
    )
    for scope, name, value in ordered:
        flags.setdefault(scope, []).append(_OPTIONS[name].in_words(value))
    return {scope: " ".join(listed) for scope, listed in flags.items()}


def _within_unit(unit: str, flags: dict[str, str]) -> list[str]:
    """Its own flags, then those of its functions and calls. Alike functions share a line."""
    places: dict[str, list[str]] = {}
    for scope, spelled in flags.items():
        if kind_of(scope) in ("function", "site") and unit_of(scope) == unit:
            names = demangled(place_of(scope)[1:])
            place = "call {2} of {1} in {0}".format(*names) if len(names) > 1 else names[0]
            places.setdefault(spelled, []).append(place)
    own = [flags[unit_scope(unit)]] if unit_scope(unit) in flags else []
    return own + [f"{', '.join(names)}: {spelled}" for spelled, names in places.items()]


def part_in_words(part: Candidate) -> str:
    """Decisions that all belong to the program, or to one unit."""
    flags, unit = _flags_by_scope(part), unit_of(min(part).scope)
    return flags.get(PROGRAM) or f"{source_of(unit)}: {'; '.join(_within_unit(unit, flags))}"


def decision_lines(profile: Profile, decisions: Candidate) -> list[str]:
    flags = _flags_by_scope(decisions)
    count = len(profile.tuned_units)
    shared = [f"{count} unit{'s' * (count != 1)}: {flags[PROGRAM]}"] if PROGRAM in flags else []
    decided = sorted({unit_of(scope) for scope in flags if scope != PROGRAM})
    return shared + [f"{source_of(u)}: {line}" for u in decided for line in _within_unit(u, flags)]


def profile_lines(profile: Profile, root: Path, installed: str, every_unit: bool) -> list[str]:
    """`installed` is the compiler that wt-cc runs here by default."""
    facts, flags = profile.facts, _flags_by_scope(profile.decisions)
    lacking = "other compilers" if facts.get(GUESTS) == ABSENT else "the GCC plugin"
    lines = [f"Profile for {profile.compiler}" + f", without {lacking}" * profile.is_fallback]
    if "speedup" in facts:
        interval = facts.get("interval", "").replace("-", " to ")
        lines.append(f"  measured: {facts['speedup']}x (95% interval {interval})")
    if "size" in facts:
        lines.append(f"  size:     {facts['size']} times the project's own build")
    lines += [f"  program:  {name}" for name in profile.products]
    lines += [f"  build:    {facts['rebuild']}"] if "rebuild" in facts else []
    lines += [f"  every unit below: {flags[PROGRAM]}"] if PROGRAM in flags else []
    units = sorted(profile.units.items(), key=lambda pair: -float(pair[1].facts.get("share", 0)))
    decided = set(map(unit_of, flags))
    plain = [n for n, u in units if "share" not in u.facts and n not in decided and u.is_tuned]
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
        if (ran := unit.facts.get("ran")) is not None:
            about.append(f"only the {len(ran.split(','))} of its functions that ran")
        about += [f"built by {unit.facts['by']}"] if "by" in unit.facts else []
        about += ["PGO data"] if unit.evidence else []
        lines.append(f"  {source_of(name)}: {'; '.join(about)}")
        lines += [f"    {line}" for line in _within_unit(name, flags)]
    lines += [f"  and {len(hidden)} more units like those (--all lists them)"] if hidden else []
    stale = profile.stale_parts(root)
    if stale and profile.is_confined:
        lines.append("  Functions that have not changed keep their tuning.")
    if installed != profile.compiler:
        stale.append(f"the default compiler here is {installed}, which gets none of these flags")
    lines += [f"  stale: {problem}" for problem in stale]
    return lines + ["  Run `warmtuner renew` to bring it up to date."] * bool(stale)
