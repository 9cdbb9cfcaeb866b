"""`warmtuner watch`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Ctrl-C ends it."
    about = "for retuning changed hot code (default: a fifth of tuning's)"
    parser.add_argument("--budget", metavar="TIME", help=about)


def run(args: argparse.Namespace) -> int:
    from wt_build.settings import load_tuned_project
    from wt_build.watch.watcher import Watcher

    root, settings = load_tuned_project(args.budget)
    Watcher(root, settings.budget_seconds if args.budget else None).run()
    return 0
