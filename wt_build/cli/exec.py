"""`warmtuner exec`."""

import argparse
import os
import signal
import sys
from pathlib import Path

from wt_build.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def _check_products(root: Path, folders: list[Path], applied: int) -> int:
    """After a build: say so if it left untuned programs, as an up-to-date tree does.

    `applied` is the number of units that it built tuned.
    """
    from wt_build.build.products import unmeasured_products
    from wt_build.core.home import home_of
    from wt_build.core.profile import read_profiles
    from wt_build.shim import process
    from wt_build.shim.switches import Switches

    try:
        profiles = read_profiles(root)
    except UserError:
        return 0  # The shim has said it, or failed in strict mode.
    # Where sources were edited the shim has said why, and the code is bound to differ.
    current = [profile for profile in profiles if not profile.stale_parts(root)]
    names = [os.path.relpath(path) for path in unmeasured_products(root, current, folders)]
    if not names:
        return 0
    if any(applied >= len(profile.tuned_units) for profile in current):
        process.say(
            f"{', '.join(names)} is tuned, but is not the measured code: its other code changed."
        )
        return 0
    step = next((p.facts["rebuild"] for p in current if "rebuild" in p.facts), "")
    process.say(
        f"{', '.join(names)} is not the measured code. If it was built before the profile, "
        f"rebuild from clean{': ' * bool(step)}{step}"
    )
    return int(Switches(home_of(root).settings).strict)


def run(args: argparse.Namespace) -> int:
    import shutil
    import tempfile

    from wt_build.build.interception import intercepting
    from wt_build.settings import find_project
    from wt_build.shim import process

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise UserError("name the build to run, as in `warmtuner exec -- make`.")
    folders = [Path.cwd(), *(Path(word) for word in command[1:] if os.path.isdir(word))]
    root = next(filter(None, map(find_project, folders)), None)
    os.environ.update(intercepting(os.environ, root))
    if not (program := shutil.which(command[0])):
        process.fail(f"cannot find {command[0]}", 127)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them; the build must not.
        signal.signal(number, signal.SIG_DFL)
    with tempfile.NamedTemporaryFile(prefix="wt-") as log:
        os.environ["WARMTUNER_APPLIED"] = log.name
        status, _ = process.run([program, *command[1:]])
        applied = len(log.read())
    if status == 0 and root and os.environ.get("WARMTUNER") != "off":
        status = _check_products(root, folders, applied)
    sys.stdout.flush()
    process.end_like(status)
