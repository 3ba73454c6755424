"""Whether this machine can afford to keep a model ready."""

from typing import Literal

Standby = Literal["auto", "always", "never"]

SPARE_BYTES = 2**30  # left free for the user's own programs


def can_spare(needed_bytes: int) -> bool:
    """Whether it is on mains power, and has this much memory to give."""
    import psutil

    try:
        battery = psutil.sensors_battery()
    except (AttributeError, OSError, ValueError):  # not every system can tell
        battery = None
    if battery and battery.power_plugged is False:
        return False
    return bool(psutil.virtual_memory().available >= needed_bytes + SPARE_BYTES)
