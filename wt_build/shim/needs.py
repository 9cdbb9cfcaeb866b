"""What a profile needs of this machine, and the fallback that stands in where that is missing."""

from wt_build.core.clang_flags import BUILT_IN, is_clang
from wt_build.core.guests import UnfitError
from wt_build.core.lock import ABSENT, GUESTS, PLUGIN, Section
from wt_build.core.plan import Driver
from wt_build.shim.compilers import Compiler


class Needs:
    """Each is looked for when a profile first asks for it."""

    def __init__(self, sections: list[Section], compiler: Compiler, commands: list[str]) -> None:
        self._sections = sections
        self._compiler = compiler
        self._commands = commands
        # By what was looked for. Empty where it was found.
        self._problems: dict[str, str] = {}
        self.plugin = ""
        self.guests: dict[str, Driver] = {}

    @property
    def _ours(self) -> list[Section]:
        return [each for each in self._sections if each.compiler == self._compiler.identity]

    @property
    def were_looked_for(self) -> bool:
        return bool(self._problems)

    def _find_plugin(self) -> str:
        from wt_build.shim import plugin

        try:
            self.plugin = plugin.locate(self._compiler.uncached_driver, self._compiler.identity)
        except plugin.UnavailableError as error:
            return f"the profile needs WarmTuner's GCC plugin, but {error}"
        return ""

    def _find_guests(self) -> str:
        from wt_build.shim.guests import find_guests

        listed = {name for each in self._ours for name in each.fact(GUESTS).split(",")}
        try:
            self.guests = find_guests(self._commands, sorted(listed - {"", ABSENT}))
        except UnfitError as error:
            return str(error)
        return ""

    def are_met_by(self, section: Section) -> bool:
        """Whether it is the profile for this compiler on this machine."""
        if section.compiler != self._compiler.identity:
            return False
        if is_clang(section.compiler):
            self.plugin = BUILT_IN
        for need, find in ((PLUGIN, self._find_plugin), (GUESTS, self._find_guests)):
            if role := section.fact(need):
                if need not in self._problems:
                    self._problems[need] = find()
                if (role == ABSENT) != bool(self._problems[need]):
                    return False
        return True

    @property
    def shortfall(self) -> str:
        """What is missing, and what that costs. Empty if nothing is."""
        need, problem = next((pair for pair in self._problems.items() if pair[1]), ("", ""))
        if not problem:
            return ""
        speedups = {each.fact(need) == ABSENT: each.fact("speedup") for each in self._ours[::-1]}
        used = "profile's fallback is" if True in speedups else "project's own flags are"
        cost = f", for a speedup of {speedups.get(True, '1')} in place of {speedups.get(False)}"
        return f"{problem}. The {used} used{cost * bool(speedups.get(False))}."
