"""What a trial without LTO costs on Lua, against Lua's full build."""

import json
import statistics
from itertools import groupby, pairwise
from typing import Any

from harness import fresh_folder, once, print_table, seconds_of, tune
from programs import PROGRAMS

SETTINGS = {
    "flags alone": 'deny = ["lto", "pgo", "clones"]',
    "with PGO": 'deny = ["lto", "clones"]\npin = { pgo = true }',
}


def measure(settings: str) -> dict[str, Any]:
    lua = PROGRAMS["lua"]
    tree = lua.unpack("lua", fresh_folder("trial-cost") / "lua")
    build = seconds_of("make 2> /dev/null", tree)
    (tree / "warmtuner.toml").write_text(settings)
    tune(tree, "--run", lua.run, "--budget", "80s")
    (journal,) = tree.glob(".warmtuner/trials/*")
    entries = (json.loads(line) for line in journal.read_text().split("\n") if line)
    trials = [entry["trial"] for entry in entries if entry["trial"]]
    # The trials of a group end together, so each gets its share of the time since the last one.
    groups = [
        list(group) for _, group in groupby(trials, lambda t: (t["group"], round(t["ended"], 1)))
    ]
    sampled = [
        (group[0]["ended"] - before[0]["ended"]) / len(group)
        for before, group in pairwise(groups)
        for trial in group
        if trial["scope"]
    ]
    return {"build": build, "sampled": sampled}


if __name__ == "__main__":
    rows = []
    for number, (title, settings) in enumerate(SETTINGS.items()):
        found = once(f"trial-cost-{number}", lambda settings=settings: measure(settings))
        sampled = found["sampled"]
        each = statistics.mean(sampled)
        rows.append([title, len(sampled), f"{each:.2f} s", f"{each / found['build']:.0%}"])
    print_table(["Trials", "Sampled", "Each", "Of a full build"], rows)
