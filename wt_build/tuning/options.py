"""Narrows the option table to what this compiler, these units and the settings allow."""

from collections.abc import Callable

from wt_build.decisions import PROGRAM, Decision, unit_of, unit_scope
from wt_build.errors import UserError
from wt_build.project.settings import Settings
from wt_build.search.context import Context
from wt_build.search.space import Space, options_for
from wt_build.shim import inject
from wt_build.shim.options import all_options
from wt_build.toolchain import gcc
from wt_build.tuning.hot_code import describe
from wt_build.tuning.subject import Subject
from wt_build.tuning.survey import Targets, find_targets, survey_units

_PROGRAM_SHARE, _FUNCTION_SHARE, _SITE_SHARE = 0.2, 0.3, 0.15
# GCC has acted on these by the time the plugin sets a function's options.
_TOO_EARLY_FOR_A_FUNCTION = (
    "early-inlining-insns", "partial-inlining", "profile-partial-training", "vpt", "ipa-pta",
    "fast-math",
)  # fmt: skip
_SHAPES_DEFAULTS = ("level", "arch", "isa")


def look_over(
    subject: Subject, settings: Settings, stored_needs_plugin: bool = False
) -> tuple[Space, Context]:
    library = "" if settings.objective == "size" else subject.plugin_library(stored_needs_plugin)
    hot = {unit: subject.units[unit] for unit in subject.hot}
    surveys = survey_units(subject.workspace, hot, library)
    targets = find_targets(surveys, subject.spots) if library else None
    return _probe_space(subject, settings, targets), describe(subject, surveys)


def _probe_space(subject: Subject, settings: Settings, targets: Targets | None) -> Space:
    """`targets` is None where the plugin is not used."""
    hottest = subject.units[next(iter(subject.hot))]
    denied = {*settings.deny, *([] if settings.fast_math else ["fast-math"])}
    options = options_for(settings.objective)
    denied |= all_options().keys() - options.keys()
    if len(subject.hot) == 1 or "pgo" in settings.pinned:
        denied.add("without-pgo")
    if "unroll-loops" in (*denied, *settings.pinned):
        denied.add("unroll-all-loops")
    accepted = gcc.accepted_values(hottest.compiler)
    for name, value in settings.pinned.items():
        if value not in accepted.get(name, ()):
            raise UserError(
                f"{subject.compiler} does not accept the pinned {name} = {value}. Unpin it."
            )

    def open_to(unit: str) -> dict[str, list[str]]:
        firsts = {name: values[0] for name, values in accepted.items() if name not in denied}
        return {
            name: [
                v for v in accepted[name] if v in (*options[name].values, settings.pinned.get(name))
            ]
            for name in inject.applicable(subject.units[unit].call, firsts)
        }

    values = {unit_scope(unit): open_to(unit) for unit in subject.hot}
    values[PROGRAM] = {name: listed for scope in values.values() for name, listed in scope.items()}
    if any("-fno-lto" in link.call.names for link in subject.links):
        values[PROGRAM].pop("lto", None)

    for scope in values.keys() - {PROGRAM}:
        values[scope].pop("inline", None)

    def defaults(scope: str, choices: dict[str, str]) -> dict[str, str]:
        record = hottest if scope == PROGRAM else subject.units[unit_of(scope)]
        call = record.call
        own = [
            word for o in call.options if o.name.startswith(("-O", "-f", "-m")) for word in o.words
        ]
        shaping = {name: value for name, value in choices.items() if name in _SHAPES_DEFAULTS}
        flags = (*["-fprofile-use"] * ("pgo" in choices), *own, *inject.flags_for(call, shaping))
        return gcc.defaults(record.compiler, flags) | {"level": choices.get("level", call.level)}

    shares = {unit_scope(unit): share for unit, share in subject.hot.items()}
    shares[PROGRAM] = _PROGRAM_SHARE * sum(shares.values())
    cpus = [] if "arch" in denied else gcc.cpu_choices(hottest.compiler, settings.cpu)
    space = Space(values, shares, defaults, cpus, settings.pinned, options=options)
    space.cost, space.own_level = subject.trial_seconds, subject.own_level
    space.native_tuning = gcc.native_tuning(hottest.compiler)
    if targets:
        _add_plugin_actions(space, targets, open_to)
        if settings.cpu == "portable":
            scopes = [scope for scope in targets.clones if "clones" in open_to(unit_of(scope))]
            cloned = gcc.clone_levels(hottest.compiler) if scopes else []
            space.clones = [frozenset(Decision(s, "clones", v) for s in scopes) for v in cloned]
    return space


def _add_plugin_actions(
    space: Space, targets: Targets, open_to: Callable[[str], dict[str, list[str]]]
) -> None:
    space.has_plugin = True
    options = space.options
    for scope, share in targets.functions.items():
        space.values[scope] = {
            name: values
            for name, values in open_to(unit_of(scope)).items()
            if options[name].form in ("switch", "param") and name not in _TOO_EARLY_FOR_A_FUNCTION
        }
        space.shares[scope] = _FUNCTION_SHARE * share
    for scope, (share, choice) in targets.sites.items():
        if "inline" in open_to(unit_of(scope)):
            space.values[scope], space.shares[scope] = {"inline": [choice]}, _SITE_SHARE * share
