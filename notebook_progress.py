"""A progress bar for long calls in a notebook. Scripts print nothing, and the commands use cli/progress.py."""

import sys
import time
from typing import ClassVar, Self

lazy from tqdm import tqdm

DELAY_SECONDS = 1.0


class NotebookProgressBar:
    """A progress bar that appears after `DELAY_SECONDS`. If instances are nested, only the outermost is displayed."""

    _outermost: ClassVar[NotebookProgressBar | None] = None

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._display_time = time.monotonic() + DELAY_SECONDS
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        if NotebookProgressBar._outermost is None and "ipykernel.kernelapp" in sys.modules:
            NotebookProgressBar._outermost = self
        return self

    def update_progress(self, completed: int, total: int | None) -> None:
        if NotebookProgressBar._outermost is not self or time.monotonic() <= self._display_time:
            return
        if self._bar is None:
            self._bar = tqdm(
                initial=completed, total=total, unit=f" {self._unit}", unit_scale=completed > 1000, file=sys.stdout
            )
        self._bar.total = total
        self._bar.update(completed - self._bar.n)

    def __exit__(self, *exception_info: object) -> None:
        if NotebookProgressBar._outermost is self:
            NotebookProgressBar._outermost = None
        if self._bar is not None:
            self._bar.close()
