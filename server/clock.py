"""The server's one spelling of a time."""

from datetime import UTC, datetime, timedelta


def timestamp(offset: timedelta = timedelta()) -> str:
    """RFC 3339 in UTC with milliseconds, which sorts as text."""
    return (datetime.now(UTC) + offset).isoformat(timespec="milliseconds").replace("+00:00", "Z")
