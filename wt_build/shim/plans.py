"""What the shim is to do for one call, and what the plugin then says of it."""

import os

from wt_build.core import files, plugin_flags
from wt_build.core.call import Call
from wt_build.core.plan import Attempt, Driver
from wt_build.shim.notices import RENEW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_NAMES = 3


class Plan:
    """`problem` says why some of the profile is not in the `attempts`."""

    def __init__(self, attempts: list[Attempt] | None = None, problem: str = "") -> None:
        self.attempts = attempts or []
        self.problem = problem
        # Where the compiler is to find the unit's counters, and their bytes.
        self.counters = "", b""
        self.source = ""
        # For a compile, the guest with its spelling of the call. For a link, all that may join.
        self.guests: list[Driver] = []
        self.guests_call: Call | None = None
        self.is_edited = False
        # The checksums of its functions when they were tuned, and as the plugin finds them now.
        self.tuned_outlines: dict[str, str] = {}
        self.outlines: dict[str, str] = {}

    def carry_out(self, run: "Callable[[], tuple[int, bytes]]") -> tuple[int, bytes]:
        """Gives the status, and the compiler's own diagnostics."""
        path, data = self.counters
        try:
            if path:
                os.mkdir(os.path.dirname(path), 0o700)
                files.write_whole(path, data)
            status, diagnostics = run()
        finally:
            if path:
                files.remove_tree(os.path.dirname(path))
        diagnostics, report = plugin_flags.split_report(diagnostics)
        self.outlines = plugin_flags.reported_outlines(report)
        return status, diagnostics

    def about_changed_functions(self) -> str:
        now, branches = self.outlines, plugin_flags.branches_of
        then = {n: old for n, old in self.tuned_outlines.items() if old and old != now.get(n, old)}
        if not then:
            return ""
        untuned = [name for name, old in then.items() if branches(old) != branches(now[name])]
        names = [*untuned, *(name for name in then if name not in untuned)]
        more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
        share = f"{len(untuned)} of its {len(self.tuned_outlines)} tuned functions"
        result = f"That leaves {share} without PGO data or choices of their own"
        return (
            f"{self.source} changed since tuning, in {', '.join(names[:_MOST_NAMES])}{more}. "
            f"{result if untuned else 'No branch changed, so it is still built tuned'}. {RENEW}"
        )
