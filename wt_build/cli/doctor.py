"""`warmtuner doctor`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if something that tuning cannot do without is missing."


def run(args: argparse.Namespace) -> int:
    from wt_build.pipeline.prerequisites import findings

    found = list(findings())
    for name, present, fix, without in found:
        if present:
            print(f"ok        {name}")
        else:
            print(f"optional  {name} is missing: {without}" if without else f"MISSING   {name}")
            print(f"            {fix}")
    return int(any(not finding.present and not finding.without for finding in found))
