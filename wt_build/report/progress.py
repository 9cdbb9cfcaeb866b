"""The progress display on stderr: a live bar on a terminal, plain lines elsewhere."""

from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from wt_build.measure.budget import Budget
from wt_build.pipeline.result import Progress


class TerminalProgress(Progress):
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._console = Console(stderr=True, highlight=False, markup=False)
        self._stage = "starting"
        self._trials, self._best = 0, 1.0
        self._printed_best = 1.0
        # Redrawn seldom, since drawing competes with the timed runs.
        self._live = Live(
            console=self._console, get_renderable=self._bar, refresh_per_second=1, transient=True
        )

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def _status(self) -> str:
        minutes, seconds = divmod(max(0, round(self._budget.left)), 60)
        best = f"  {self._trials} trials  best so far {self._best:.2f}x" if self._trials else ""
        return f"{minutes}:{seconds:02} left{best}"

    def _bar(self) -> RenderableType:
        row = Table.grid(padding=(0, 2))
        stage = f"stopping: {self._stage}" if self._budget.interrupted else self._stage
        bar = ProgressBar(self._budget.seconds, self._budget.spent, 20)
        row.add_row(stage, bar, self._status())
        return row

    def _print(self) -> None:
        if not self._console.is_interactive:
            self._console.print(f"{self._stage}: {self._status()}", soft_wrap=True)

    def stage(self, description: str) -> None:
        self._stage = description
        self._print()

    def searched(self, trials: int, best: float) -> None:
        self._trials, self._best = trials, best
        if abs(best - self._printed_best) >= 0.01:
            self._printed_best = best
            self._print()
