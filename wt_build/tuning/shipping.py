"""Turns the search's winner into the project's profile, if it holds up."""

import contextlib

from wt_build.decisions import PROGRAM, made_at, needing_plugin, unit_of
from wt_build.project.profile import FINGERPRINT, Profile
from wt_build.project.records import Record
from wt_build.project.redaction import without_secrets
from wt_build.project.settings import settings_text
from wt_build.project.variant import TrialError, Variant
from wt_build.shim.plugin import argument_for
from wt_build.toolchain.fingerprint import fingerprint
from wt_build.tuning import verdict
from wt_build.tuning.annotation import annotate
from wt_build.tuning.caps import require_within_caps
from wt_build.tuning.ordinary import Rebuilder
from wt_build.tuning.previous import StoredProfiles
from wt_build.tuning.result import TuningResult
from wt_build.tuning.schedule import Schedule
from wt_build.tuning.start import Session
from wt_build.tuning.subject import Subject


class Shipping:
    """Call `rebuild`, then `confirm`. Both fill in `result`, and may raise TrialError."""

    def __init__(self, session: Session, subject: Subject, result: TuningResult) -> None:
        self._workspace = session.workspace
        self._settings = session.settings
        self._baseline = session.baseline
        self._subject = subject
        self._result = result
        self._builds: list[tuple[Profile, Variant]] = []
        self._command = ""
        self.records: list[Record] = []
        self._is_stored = False

    def rebuild(
        self, profile: Profile, trial: Variant | None, is_stored: bool, is_vetted: bool = True
    ) -> None:
        """Build it as the user will. From here on only that build counts."""
        self._is_stored = is_stored
        if not is_stored:
            narrow = needing_plugin(profile.decisions)
            profile.decisions -= {
                d for d in narrow if trial and (unit_of(d.scope), argument_for(*d)) in trial.skipped
            }
            annotate(profile, self._subject)
        rebuilder = Rebuilder(self._workspace, self._settings, self._baseline)
        built = rebuilder.build([profile], settings_text(self._workspace.root, {}))
        self._builds, self._command = [(profile, built.variant)], built.command
        self.records = built.records
        require_within_caps(self._settings, self._baseline, built.variant)
        if not (trial and is_vetted and built.variant.code == trial.code):
            self._subject.vet(profile.decisions, built.variant)
        if trial and built.variant.code != trial.code:
            self._result.notes.append(
                "The ordinary build gives other code than the trial did, as when it embeds a date "
                "or random number. The ordinary build's is what was checked and measured."
            )
        elif not is_stored:
            self._add_fallback(profile, rebuilder)

    def _add_fallback(self, winner: Profile, rebuilder: Rebuilder) -> None:
        """The winner less what needs the plugin. Trial builds have just proved true to life."""
        plain = winner.decisions - needing_plugin(winner.decisions)
        if plain and plain != winner.decisions:
            with contextlib.suppress(TrialError):
                profile, variant = self._subject.build(plain)
                annotate(profile, self._subject)
                if self._settings.test:
                    settings = settings_text(self._workspace.root, {})
                    variant = rebuilder.build([profile], settings).variant
                profile.facts["plugin"] = "absent"
                self._builds.append((profile, variant))

    def confirm(
        self, schedule: Schedule, stored: StoredProfiles, stale: Variant | None = None
    ) -> None:
        """`stale` is the build of a stored profile that was not raced in the search."""
        result, variants = self._result, [variant for _, variant in self._builds]
        main, *others = verdict.confirm(
            self._baseline, variants, schedule, self._settings.seed, stale
        )
        if isinstance(main, TrialError):
            raise main
        result.confirmation = main
        if main.slowed and not main.by_size:
            raise TrialError("one command got slower", f" ({main.slowed})")
        if main.holdout and verdict.is_slower(main.holdout) and not main.by_size:
            raise TrialError("it is slower on --holdout", f" ({main.holdout.ratio:.3f}x)")
        result.reason = main.objection
        if result.reason:
            return
        result.outcome, result.profile, result.rebuild = "tuned", self._builds[0][0], self._command
        result.kept_previous = self._is_stored
        if self._is_stored:
            return
        shipped = [self._described(*self._builds[0], main)]
        for build, fallback in zip(self._builds[1:], others, strict=True):
            if not isinstance(fallback, TrialError) and not fallback.objection:
                result.fallback = fallback.speedup
                shipped.append(self._described(*build, fallback))
        result.notes += stored.replace_rivals(shipped)
        arch = made_at(result.profile.decisions, PROGRAM).get("arch")
        if arch and any("-shared" in link.call.names for link in self._subject.links):
            result.notes.append(
                f"The shared library now needs a {arch} CPU, and so does every program that uses "
                "it. Types whose alignment follows the instruction set must match theirs."
            )

    def _described(
        self, profile: Profile, variant: Variant, found: verdict.Confirmation
    ) -> Profile:
        workspace, gain = self._workspace, found.speedup
        for place, code in variant.product_code.items():
            name = workspace.layout(workspace.seen(place.parent)).name(str(place))
            profile.products[name] = code
            if moved_code := fingerprint(variant.files[place]):
                profile.facts[FINGERPRINT + name] = moved_code
        profile.facts |= {
            "speedup": f"{gain.ratio:.3f}",
            "interval": f"{gain.low:.3f}-{gain.high:.3f}",
        }
        profile.facts |= {"size": f"{found.size:.3f}"}
        profile.facts["rebuild"] = without_secrets(self._command, workspace.tree)
        return profile
