"""Pauses a target that keeps failing."""

import time
from collections.abc import Callable

from tailspan_core.config.gateway import Pause


class Health:
    def __init__(self, pause: Pause, clock: Callable[[], float] = time.monotonic) -> None:
        self._after_failures = pause.after_failures
        self._duration_s = pause.duration.total_seconds()
        self._clock = clock
        self._failures = 0
        self._paused_until = 0.0

    def is_paused(self) -> bool:
        return self._failures >= self._after_failures and self._clock() < self._paused_until

    def trying(self) -> None:
        """When a pause is over, one request tries the target while the others still keep away."""
        if self._failures >= self._after_failures:
            self._paused_until = self._clock() + self._duration_s

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self) -> None:
        self._failures += 1
        self._paused_until = self._clock() + self._duration_s
