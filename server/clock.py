"""The server's one spelling of a time."""

from datetime import UTC, datetime, timedelta


def timestamp(offset: timedelta = timedelta()) -> str:
    return spelled(datetime.now(UTC) + offset)


def spelled(moment_in_utc: datetime) -> str:
    """RFC 3339 with milliseconds, which sorts as text."""
    return moment_in_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
