"""Timestamps."""

import re
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from berm.durations import SECOND, nanoseconds
from berm.functions.catalog import Functions
from berm.functions.declare import IMPURE, NEEDS_RUN, NULLABLE, QuotingError, builtin
from berm.hcl.interface import FunctionError
from berm.values import NUMBER, STRING, Unknown, Value, quote

_TIMESTAMP = r"(\d{4})-(\d\d)-(\d\d)T(%s):(\d\d):(\d\d)(?:%s(\d+))?(Z|[+-]%s)"
_STRICT = re.compile(_TIMESTAMP % (r"\d\d", r"\.", r"(?:[01]\d|2[0-3]):[0-5]\d"), re.ASCII)
_LENIENT = re.compile(_TIMESTAMP % (r"\d\d?", "[.,]", r"(?:[01]\d|2[0-4]):(?:[0-5]\d|60)"), re.ASCII)

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
# As in the peers, an escaped quote at the very end also closes a literal.
_FORMAT_TOKEN = re.compile(r"''|'((?>[^']++|'')*+)(?:'|(?<='')\Z)|'|([a-zA-Z])\2*")

# The calendar repeats every 400 years, which lets `datetime` serve for years that it does not have, such as 0.
_CYCLE_SECONDS = 146097 * 86400
_CYCLE_START = datetime(2000, 1, 1)


class Moment(Struct, frozen=True):
    nanoseconds: int  # on the local clock, since the start of year 0
    offset: int  # minutes east of UTC

    @classmethod
    def of(cls, match: re.Match[str]) -> "Moment":
        """From groups for year to second, fraction and zone. Raises `ValueError` if there is no such time."""
        *fields, fraction, zone = match.groups("0")
        year, month, day, hour, minute, second = map(int, fields)
        clock = datetime(2000 + year % 400, month, day, hour, minute, second)
        seconds = year // 400 * _CYCLE_SECONDS + (clock - _CYCLE_START) // timedelta(seconds=1)
        offset = int(zone[:3]) * 60 + int(zone[0] + zone[4:]) if len(zone) > 1 else 0
        return cls(seconds * SECOND + int(fraction[:9].ljust(9, "0")), offset)

    @property
    def instant(self) -> int:
        return self.nanoseconds - self.offset * 60 * SECOND

    def verbs(self) -> dict[str, str]:
        cycles, seconds = divmod(self.nanoseconds // SECOND, _CYCLE_SECONDS)
        clock = _CYCLE_START + timedelta(seconds=seconds)
        year = cycles * 400 + clock.year - 2000
        month, weekday = _MONTHS.split()[clock.month - 1], _WEEKDAYS.split()[clock.weekday()]
        zone = f"{'-' if self.offset < 0 else '+'}{abs(self.offset) // 60:02}:{abs(self.offset) % 60:02}"
        numbers = {"M": clock.month, "D": clock.day, "h": clock.hour, "H": clock.hour % 12 or 12}
        numbers |= {"m": clock.minute, "s": clock.second}
        return {
            **{letter * width: f"{number:0{width}}" for letter, number in numbers.items() for width in (1, 2)},
            "YYYY": f"{year:0{4 + (year < 0)}}",
            "YY": f"{year % 100:02}",
            "MMMM": month,
            "MMM": month[:3],
            "EEEE": weekday,
            "EEE": weekday[:3],
            "AA": "AM" if clock.hour < 12 else "PM",
            "aa": "am" if clock.hour < 12 else "pm",
            "ZZZZZ": zone,
            "ZZZZ": zone.replace(":", ""),
            "ZZZ": zone.replace(":", "") if self.offset else "UTC",
            "Z": zone if self.offset else "Z",
        }

    def __str__(self) -> str:
        return "{YYYY}-{MM}-{DD}T{hh}:{mm}:{ss}{Z}".format_map(self.verbs())


def _parse(timestamp: str, position: int | None = None, syntax: re.Pattern[str] = _STRICT) -> Moment:
    reason = "it must be written like 2006-01-02T15:04:05Z or 2006-01-02T15:04:05+07:00"
    try:
        if match := syntax.fullmatch(timestamp):
            return Moment.of(match)
    except ValueError:
        reason = "there is no such date or time of day"
    raise QuotingError(f"{{}} is not a valid RFC3339 timestamp: {reason}", quote(timestamp), argument=position)


@builtin(STRING, format=STRING, time=STRING)
def formatdate(pattern: str, timestamp: str) -> Value:
    verbs = _parse(timestamp, 1).verbs() | {"''": "'"}

    def expand(token: re.Match[str]) -> str:
        if token[1]:
            return token[1].replace("''", "'")
        if token[0] == "'":
            raise FunctionError("unterminated literal '", 0)
        if token[0] not in verbs:
            similar = [verb for verb in verbs if verb[0] == token[0][0]]
            advice = f"use {' or '.join(similar)}" if similar else "put literal letters in single quotes"
            raise QuotingError("invalid date format verb {}: {}", quote(token[0]), advice, argument=0)
        return verbs[token[0]]

    return _FORMAT_TOKEN.sub(expand, pattern)


@builtin(STRING, NULLABLE, timestamp=STRING, duration=STRING)
def timeadd(timestamp: str, duration: str) -> Value:
    start, length = _parse(timestamp), nanoseconds(duration)
    if length is None or not -(2**63) <= length < 2**63:
        rule = "write at most 292 years as numbers with the units ns, us, ms, s, m or h, such as 1h30m"
        raise QuotingError(f"invalid duration {{}}: {rule}", quote(duration))
    return str(Moment(start.nanoseconds + length, start.offset))


@builtin(NUMBER, timestamp_a=STRING, timestamp_b=STRING)
def timecmp(a: str, b: str) -> Value:
    difference = _parse(a, 0, _LENIENT).instant - _parse(b, 1, _LENIENT).instant
    return (difference > 0) - (difference < 0)


@builtin(STRING, IMPURE | NEEDS_RUN)
def timestamp(run: Functions) -> Value:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" if run.applying else Unknown(STRING)


@builtin(STRING, NEEDS_RUN | NULLABLE)
def plantimestamp(run: Functions) -> Value:
    return run.plan_time or Unknown(STRING)
