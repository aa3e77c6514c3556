"""Waits for another process or thread."""

import time


def wait_until(condition, timeout=90):
    """Poll `condition()` and return its first truthy result. `timeout` is in seconds."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)
    return result
