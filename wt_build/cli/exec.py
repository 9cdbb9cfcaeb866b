"""`warmtuner exec`."""

import argparse
import os
import signal
import sys
from pathlib import Path

from wt_build.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def run(args: argparse.Namespace) -> int:
    import shutil

    from wt_build.project.interception import intercepting
    from wt_build.project.products import check_products
    from wt_build.project.settings import find_project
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
    status = process.run([program, *command[1:]])
    if status == 0 and root and os.environ.get("WARMTUNER") != "off":
        status = check_products(root, folders)
    sys.stdout.flush()
    process.end_like(status)
