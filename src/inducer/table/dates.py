"""Dates as people spell them, held as float64 seconds since 1970. A time with a zone becomes UTC."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

import numpy as np

STYLES = ("dmy", "mdy")
PARTS = ("trend", "weekday", "month", "hour")
SERIAL = re.compile(r"[3-6][0-9]{4}(\.[0-9]+)?")  # a spreadsheet's count of days, from 1982 to 2091

_SERIAL_EPOCH = 25_569
_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, len(name))}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT|(?P<sign>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_EITHER_ORDER, *_ONE_ORDER = (
    re.compile(pattern + _TIME, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)(?P=mark){_YEAR}",
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- ]){_YEAR}",
        r"(?P<year>[12]\d{3})-(?P<month>\d\d)(?P<day>)",
        r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",
    )
)
_ISO_SHAPE = re.compile(r"0000-00-00(?:[ T]00:00(?::00(?:\.0{1,6})?)?)?")
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


def seconds_of(values: np.ndarray) -> np.ndarray:
    """NumPy dates or durations as seconds, with NaN for NaT."""
    micros = values.astype(f"{values.dtype.kind}8[us]", copy=False)
    return np.where(np.isnat(micros), np.nan, micros.view(np.int64) / 1e6)


def spell(seconds: float) -> str:
    try:
        return str(_EPOCH + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
    except (OverflowError, ValueError):
        return repr(seconds)


def parse(words: Sequence[str], style: str) -> np.ndarray:
    """Each word's seconds, or NaN. The style is the order of day and month in words such as 03/04/2020."""
    iso = _parse_iso(words)
    return np.array([parse_one(word, style) for word in words], np.float64) if iso is None else iso


def parse_one(word: str, style: str = "dmy") -> float:
    if found := _EITHER_ORDER.fullmatch(word):
        day, month = found.group("month", "day") if style == "mdy" else found.group("day", "month")
        return _seconds(found, day, month)
    for pattern in _ONE_ORDER:
        if found := pattern.fullmatch(word):
            return _seconds(found, found["day"] or "1", found["month"])
    return float(round((float(word) - _SERIAL_EPOCH) * _DAY)) if SERIAL.fullmatch(word) else math.nan


def evident_style(words: Sequence[str]) -> str:
    """The order shown by most of the words with a day above 12, or "" if there are none."""
    matches = filter(None, map(_EITHER_ORDER.match, words))
    lead = sum((int(found["day"]) > 12) - (int(found["month"]) > 12) for found in matches)
    return "dmy" if lead > 0 else "mdy" if lead < 0 else ""


def part(seconds: np.ndarray, name: str) -> np.ndarray:
    """The trend (the seconds themselves), weekday (Monday is 1), month (January is 1) or hour. NaN stays NaN."""
    if name == "trend":
        return seconds
    missing = np.isnan(seconds)
    whole = np.floor(np.where(missing, 0, seconds)).astype(np.int64)
    if name == "hour":
        values = whole // 3600 % 24
    elif name == "weekday":
        values = (whole // _DAY + 3) % 7 + 1
    else:
        values = _months(whole // _DAY)
    return np.where(missing, np.nan, values)


def _months(days: np.ndarray) -> np.ndarray:
    """The calendar is slow, so a long column consults it once for each day of its span."""
    if len(days) and len(days) > 2 * (span := np.ptp(days) + 1):
        first = days.min()
        return _months(np.arange(first, first + span)).take(days - first)
    return days.view("M8[D]").astype("M8[M]").view(np.int64) % 12 + 1


def parts_of_one(day: date, names: Sequence[str]) -> list[float]:
    """What `part` gives, without arrays."""
    if isinstance(day, datetime):
        at = day if day.tzinfo is None else day.astimezone(UTC)
        moment = datetime(at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond)  # not a subclass
    else:
        moment = datetime(day.year, day.month, day.day)
    parts = (moment - _EPOCH).total_seconds(), moment.isoweekday(), moment.month, moment.hour
    return [parts[PARTS.index(name)] for name in names]


def _parse_iso(words: Sequence[str]) -> np.ndarray | None:
    """The common case at C speed. NumPy also reads "today" and "7", so the words' few shapes are checked first."""
    shapes = set("\n".join(words).translate(_DIGITS_TO_ZERO).split("\n"))
    try:
        return seconds_of(np.array(words, "M8[us]")) if all(map(_ISO_SHAPE.fullmatch, shapes)) else None
    except ValueError:
        return None


def _seconds(found: re.Match[str], day: str, month: str) -> float:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    try:
        number = int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0)
        moment = datetime(year, number, int(day), hour, int(found["minute"] or 0))
    except ValueError:
        return math.nan
    zone = 3600 * int(found["zone"] or 0) + 60 * int(found["zone_minute"] or 0)
    rest = timedelta(seconds=float(found["second"] or 0) + (zone if found["sign"] == "-" else -zone))
    return (moment - _EPOCH + rest).total_seconds()
