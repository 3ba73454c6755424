"""Times: aware datetimes in Python, and Unix milliseconds in rows, ops and JSON."""

import time
from datetime import UTC, datetime, timedelta

from satchel.base.errors import InvalidInput

Time = datetime | int

EARLIEST, LATEST = -62_135_596_800_000, 253_402_300_799_999  # the years 1 to 9999

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(field: str, value: object) -> int:
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InvalidInput(f"{field} has no time zone. Give it one, such as UTC.")
        value = (value - _EPOCH) // _MILLISECOND
    elif isinstance(value, float) and value.is_integer():  # as data frames write a column with gaps
        value = int(value)
    if type(value) is not int or not EARLIEST <= value <= LATEST:
        raise InvalidInput(
            f"{field} must be a time in the years 1 to 9999, as a whole number of Unix "
            "milliseconds such as 1767225600000."
        )
    return value


def to_datetime(millis: int) -> datetime:
    return _EPOCH + millis * _MILLISECOND
