"""Times are aware datetimes in Python, and counts since 1970 in rows and ops."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime | None = None) -> int:
    return ((moment or datetime.now(UTC)) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_millis(moment: datetime | None = None) -> int:
    return to_micros(moment) // 1000


def from_millis(millis: int) -> datetime:
    return from_micros(millis * 1000)
