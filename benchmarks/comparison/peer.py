"""Runs one peer and prints its entry. The clock starts before the imports, as ours does."""

import contextlib
import random
import sys
import time
from pathlib import Path


def main(name: str, folder: str, seconds: str, recipe: str) -> None:
    started = time.monotonic()
    import msgspec

    from comparison import simple_peers
    from comparison.arena import Arena, target_in
    from wt_build.measure.budget import Budget
    from wt_build.sandbox.runners import Cancelled

    random.seed(0)
    with target_in(Path(folder)) as (target, session):
        arena = Arena(target, session, Budget(int(seconds), started))
        with contextlib.suppress(Cancelled):
            if name == "random":
                simple_peers.random_search(arena, random.Random(0))
            elif name == "grouptuner":
                simple_peers.group_tuner(arena, random.Random(0))
            else:
                from comparison import open_tuner

                if name == "opentuner":
                    open_tuner.in_its_own_space(arena)
                else:
                    open_tuner.in_our_space(arena, recipe)
        print(msgspec.json.encode(arena.entry()).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
