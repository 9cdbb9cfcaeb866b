"""What a trial without LTO costs on Lua, against Lua's full build."""

from typing import Any

from harness import fresh_folder, once, seconds_of, shell, tune
from programs import PROGRAMS


def measure() -> dict[str, Any]:
    lua = PROGRAMS["lua"]
    tree = lua.unpack("lua", fresh_folder("trial-cost") / "lua")
    builds = {}
    for command in ("make", "make -j2"):
        builds[command] = seconds_of(command, tree)
        shell("make clean", tree)
    (tree / "warmtuner.toml").write_text('deny = ["lto"]\n')
    return {"builds": builds, "report": tune(tree, "--run", lua.run, "--budget", "100s")}


if __name__ == "__main__":
    found = once("trial-cost", measure)
    report = found["report"]
    each = report["seconds"]["searching"] / report["trials"]
    print(f"{report['trials']} trials at {each:.2f} s each, with PGO training and timed runs")
    for command, seconds in found["builds"].items():
        print(f"`{command}` takes {seconds:.2f} s, so a trial costs {each / seconds:.0%} of it")
