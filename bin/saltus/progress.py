"""Progress as plain lines, which read the same in a terminal and in a task's log."""

import logging
import time

log = logging.getLogger("saltus")
SECONDS_BETWEEN_REPORTS = 5


class Progress:
    """Announces a step, then reports how far it is every few seconds."""

    def __init__(self, step: str, unit: str, total: int | None = None) -> None:
        self.step, self.unit, self.total = step, unit, total
        self.done = 0
        self.reported = time.monotonic()
        log.info(step)

    def advance(self, amount: int) -> None:
        self.done += amount
        if time.monotonic() - self.reported >= SECONDS_BETWEEN_REPORTS:
            self.reported = time.monotonic()
            share = f" ({self.done / self.total:.0%})" if self.total else ""
            log.info("%s: %s %s%s", self.step, f"{self.done:,}", self.unit, share)
