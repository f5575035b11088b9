"""The two string formats that take more than a pattern: times and relative paths."""

import calendar
import re

from switches import dialect, fault

_TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[Tt](\d\d):(\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?:[Zz]|(?P<sign>[+-])(\d\d):(\d\d))",
    re.ASCII,
)


def is_time(text: str) -> bool:
    """Whether this is an RFC 3339 date-time."""
    match = _TIME.fullmatch(text)
    if not match or (match["second"] is None and not dialect("lenient-dates")):
        return False
    if dialect("strict-dates") and (text != text.upper() or match["second"] == "60"):
        return False
    if fault("date-shape-only"):
        return True
    year, month, day, hour, minute, second, zone_hour, zone_minute = (
        int(part or 0) for part in match.group(1, 2, 3, 4, 5, 6, 8, 9)
    )
    zone = (zone_hour * 60 + zone_minute) * (-1 if match["sign"] == "-" else 1)
    may_leap = (hour * 60 + minute - zone) % 1440 == 1439  # only the last minute of a UTC day
    return (
        1 <= month <= 12
        and 1 <= day <= calendar.monthrange(year, month)[1]
        and max(hour, zone_hour) <= 23
        and max(minute, zone_minute) <= 59
        and second <= (60 if may_leap else 59)
    )


def is_relative_path(text: str) -> bool:
    segments = text.split("/")
    if dialect("dot-path-refused") and "." in segments:
        return False
    if dialect("backslash-refused") and "\\" in text:
        return False
    if fault("path-checks-start-only"):
        segments = segments[:1]
    return not text.startswith("/") and ".." not in segments
