"""A profile as plain flags, for machines without WarmTuner."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass

from wt_build.core.call import Call
from wt_build.core.decisions import having, in_force, needing_plugin, options_with, unit_scope
from wt_build.core.own_flags import HANDS_OFF, flags_for
from wt_build.core.profile import Profile
from wt_build.core.units import BUILD_FOLDER, source_of
from wt_build.resources import render_template

TEMPLATES = {"make": "export.mk.j2", "cmake": "export.cmake.j2", "flags": "export.flags.j2"}


@dataclass(frozen=True)
class _Exported:
    source: str
    object: str
    flags: tuple[str, ...]

    @property
    def variable(self) -> str:
        return "CFLAGS" if self.source.endswith((".c", ".i")) else "CXXFLAGS"


def _family(profile: Profile) -> str:
    return profile.compiler.partition(" ")[0]


def _exported_units(profile: Profile) -> list[_Exported]:
    exported = []
    for name, unit in profile.tuned_units.items():
        if "by" in unit.facts:
            continue
        declined = unit.facts.get("declines", "").split(",")
        choices = in_force(profile.decisions, unit_scope(name))
        # The lock keeps what matters of the unit's own command line.
        own = [f"-O{unit.facts.get('level', '2')}", "-c", "unit.c"]
        declined += options_with("cross-unit") if profile.is_confined else ()
        open_choices = {name: value for name, value in choices.items() if name not in declined}
        if flags := flags_for(Call(own, "/"), open_choices, _family(profile)):
            exported.append(_Exported(source_of(name), unit.facts.get("object", ""), tuple(flags)))
    return list(dict.fromkeys(exported))


def _cmake_path(source: str) -> str:
    folder = (
        "${CMAKE_BINARY_DIR}" if source.startswith(BUILD_FOLDER) else "${CMAKE_CURRENT_LIST_DIR}/"
    )
    return folder + re.sub(r'[\\"$;]', r"\\\g<0>", source.removeprefix(BUILD_FOLDER))


def export_flags(profile: Profile, format_name: str) -> tuple[str, list[str]]:
    """The text, and what of the profile it cannot carry."""
    units = _exported_units(profile)
    losses = []
    if having("trained", profile.decisions):
        losses.append("PGO data is left out, so this is not the measured code, nor its speedup.")
    if needing_plugin(profile.decisions) or having("plugin", profile.decisions):
        losses.append(
            "CPU clones, and choices for single functions, loops and calls, need the shim."
        )
    if profile.guests:
        losses.append("What another compiler builds is left out.")
    if profile.is_confined:
        losses.append("These flags reach whole files, not just what ran, so LTO is left out.")
    # Make knows a unit only by its object's name, and the other forms only by its source.
    by_object = format_name == "make"
    names = Counter(unit.object if by_object else unit.source for unit in units)
    for name, skipped in profile.units.items():
        if not skipped.is_tuned:
            names[skipped.facts.get("object", "") if by_object else source_of(name)] += 1

    def can_be_named(unit: _Exported) -> bool:
        if by_object:
            return names[unit.object] == 1 and bool(re.fullmatch(r"[\w.+,@-]+", unit.object))
        return names[unit.source] == 1

    if unnamed := sorted({unit.source for unit in units if not can_be_named(unit)}):
        losses.append(f"Left out, since this form cannot single them out: {', '.join(unnamed)}.")
    losses.append(
        "Nothing checks that the compiler, the options and the sources are the tuned ones."
    )
    filters = {
        "comment": lambda text: re.sub(r"[\x00-\x1f\\]", "?", text),
        "cmake_path": _cmake_path,
        "shell_word": shlex.quote,
    }
    heading = [f"Written by `warmtuner export` for {profile.compiler}.", *losses]
    values = {
        "heading": heading,
        "units": list(filter(can_be_named, units)),
        "hands_off": HANDS_OFF,
        "compiler_id": "Clang" if _family(profile) == "clang" else "GNU",
    }
    return render_template(TEMPLATES[format_name], values, filters), losses
