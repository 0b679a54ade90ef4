"""Points in time, which state holds in the form of RFC 3339."""

import re
from datetime import UTC, datetime


def instant(text: str) -> datetime:
    """OpenStack leaves the zone out when it is UTC."""
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def spell(time: datetime) -> str:
    return time.isoformat(timespec="seconds").replace("+00:00", "Z")


def in_utc(text: str) -> str:
    """One form for all spellings of a time."""
    try:
        return spell(instant(text))
    except (ValueError, OverflowError):
        return text


def check_time(text: str) -> str | None:
    valid = re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", text)
    try:
        if not text or (valid and instant(text)):
            return None
    except (ValueError, OverflowError):
        pass
    return 'must be a time such as "2030-01-31T12:00:00Z".'
