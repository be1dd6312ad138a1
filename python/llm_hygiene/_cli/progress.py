"""A progress bar for reading a file, shown only on a terminal."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import time

SECONDS_BETWEEN_DRAWS = 0.1
BAR_WIDTH = 24


class Progress:
    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self._name = descriptor, name
        status = os.fstat(descriptor)
        # A pipe has no size, so there only its lines are counted.
        self._size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        self._next_draw = 0.0 if sys.stderr.isatty() else float("inf")
        self._drawn = 0

    def update(self, lines: int) -> None:
        if (now := time.monotonic()) < self._next_draw:
            return
        self._next_draw = now + SECONDS_BETWEEN_DRAWS
        text = f"{lines:,} lines of {self._name}"
        if self._size:
            done = min(1.0, os.lseek(self._descriptor, 0, os.SEEK_CUR) / self._size)
            text = f"[{'#' * round(done * BAR_WIDTH):.<{BAR_WIDTH}}] {done:4.0%} {text}"
        self._draw(text[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, text: str) -> None:
        print(f"\r{text:{self._drawn}}", end="\r", file=sys.stderr, flush=True)
        self._drawn = len(text)
