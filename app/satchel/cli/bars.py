"""Progress on standard error: bars on a terminal, and a plain line now and then in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from satchel.cli.output import printable, say

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

LINE_SECONDS = 2.0


class Bars:
    """One for each label. Nothing is printed, or imported, before the first `show`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._lines: dict[str, str] = {}
        self._said: dict[str, str] = {}
        self._quiet_until: float | None = None

    def show(self, label: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            self._draw(label, done, total)
            return
        self._lines[label] = f"{label}: {done:,} of {total:,}"
        if self._quiet_until is None or self._clock() >= self._quiet_until:
            self._quiet_until = self._clock() + LINE_SECONDS
            self._say_news()

    def close(self) -> None:
        """A later `show` begins new bars."""
        if self._bars:
            self._bars.stop()
        self._say_news()
        self._bars, self._tasks, self._lines, self._said = None, {}, {}, {}

    def _say_news(self) -> None:
        for label, line in self._lines.items():
            if self._said.get(label) != line:
                say(line)
        self._said = dict(self._lines)

    def _draw(self, label: str, done: int, total: int) -> None:
        if self._bars is None:
            from rich import progress
            from rich.console import Console

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
            )
            self._bars.start()
        if label not in self._tasks:
            self._tasks[label] = self._bars.add_task(printable(label))
        self._bars.update(self._tasks[label], completed=done, total=total)
