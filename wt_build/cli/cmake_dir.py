"""`warmtuner cmake-dir`."""

import argparse

from wt_build.resources import resource_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Use it as -DCMAKE_MODULE_PATH="$(warmtuner cmake-dir)".'


def run(args: argparse.Namespace) -> int:
    print(resource_dir("cmake"))
    return 0
