"""Puts a confirmed winner in the place of its rivals, and keeps what it replaces."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from wt_build.build.artifact import Artifact
from wt_build.core import files
from wt_build.core.decisions import PROGRAM, made_at
from wt_build.core.errors import UserError
from wt_build.core.home import Home, home_of
from wt_build.core.profile import (
    FINGERPRINT,
    OWN_LOCK,
    Profile,
    evidence_files,
    lock_text,
    write_profiles,
)
from wt_build.core.units import LOCK_FILE
from wt_build.measure.confirmation import Confirmation
from wt_build.pipeline.profile.stored import StoredProfiles, read_lock
from wt_build.pipeline.record.session import Session
from wt_build.pipeline.result import Verdict
from wt_build.pipeline.write.redaction import without_secrets
from wt_build.toolchain.fingerprint import fingerprint


def write(session: Session, stored: StoredProfiles, verdict: Verdict) -> list[str]:
    """Returns notes for the user."""
    if not verdict.profile or verdict.is_stored:
        return []
    root, command = session.workspace.root, without_secrets(verdict.command, session.workspace.tree)
    now = read_lock(root)
    if list(filter(stored.is_rival, now or ())) != stored.rivals:
        raise UserError(
            f"{LOCK_FILE} changed during the tuning, so it is left as it is. Run "
            "`warmtuner tune` again, which resumes and compares the two."
        )
    profiles = [profile for profile in now or () if not stored.is_rival(profile)]
    profiles += [_with_figures(session, *pair, command) for pair in verdict.confirmed]
    home = home_of(root)
    folder, notes = Path(files.folder(str(root))), []
    if now is None:
        kept = shutil.copyfile(home.lock, folder / f"damaged-{LOCK_FILE}")
        notes.append(f"{LOCK_FILE} was damaged. Its text is kept as {kept.relative_to(root)}.")
    if now is None or stored.rivals:
        shutil.rmtree(replaced := folder / "replaced", ignore_errors=True)
        replaced.mkdir()
        for path in filter(Path.exists, map(Path, (home.lock, home.evidence))):
            path.copy_into(replaced)
    files.write_whole(str(folder / OWN_LOCK), lock_text(profiles))
    write_profiles(root, profiles, home.settings)
    notes += _about_ignored(
        home, [home.settings, home.lock, *map(str, evidence_files(home, profiles))]
    )
    arch = made_at(verdict.profile.decisions, PROGRAM).get("arch")
    if arch and any("-shared" in link.call.names for link in session.baseline.links):
        notes.append(
            f"The shared library now needs a {arch} CPU, and so does every program that uses "
            "it. Types whose alignment follows the instruction set must match theirs."
        )
    return notes


def _about_ignored(home: Home, paths: list[str]) -> list[str]:
    if not shutil.which("git"):
        return []
    asked = ["git", "check-ignore", "--stdin", "-z"]
    listed = b"\0".join(map(os.fsencode, paths))
    printed = subprocess.run(asked, cwd=home.folder, input=listed, capture_output=True).stdout
    names = [os.path.relpath(path, home.root) for path in os.fsdecode(printed).split("\0") if path]
    more = f" and {len(names) - 1} more of the profile's files" * bool(names[1:])
    return [
        f"git ignores {name}{more}, so another checkout would not build the measured code. "
        "Change the ignore rule, or use `git add -f`."
        for name in names[:1]
    ]


def _with_figures(session: Session, built: Artifact, found: Confirmation, command: str) -> Profile:
    assert built.profile
    workspace, gain, products = session.workspace, found.speedup, {}
    facts = built.profile.facts | {
        "speedup": f"{gain.ratio:.3f}",
        "interval": f"{gain.low:.3f}-{gain.high:.3f}",
        "size": f"{found.size:.3f}",
        "rebuild": command,
    }
    for place, code in built.product_code.items():
        name = workspace.layout(workspace.seen(place.parent)).name(str(place))
        if not name or "site-packages" in place.parts:  # Another checkout installs it elsewhere.
            link = session.baseline.products[place]
            name = workspace.layout(link.cwd).name(str(workspace.host(link.output))) or place.name
        products[name] = code
        if moved_code := fingerprint(built.files[place]):
            facts[FINGERPRINT + name] = moved_code
    return replace(built.profile, products=products, facts=facts)
