import time


def eventually(condition, seconds=60):
    """Wait for a condition. The limit only ends a test that is stuck; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return result
