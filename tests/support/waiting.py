"""Waits on a condition, with a deadline that a loaded machine can meet."""

import time


def wait_for(condition, what="the condition", timeout_s=90, every_s=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(every_s)
    return value
