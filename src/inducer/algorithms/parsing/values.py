"""Fields that are plain numbers or ISO times. Any other field, and any whose rounding is in doubt, gives NaN."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from inducer._jit import ConstBytes, Floats, inline, kernel, unsigned
from inducer._simd import bit_length
from inducer._threads import checkpoint
from inducer.algorithms.casts import signed
from inducer.algorithms.parsing.fields import ROWS_PER_CALL, Fields, eight_bytes, span
from inducer.algorithms.parsing.rows import SPACE

_ZERO, _MINUS, _PLUS, _POINT, _COLON, _E, _T, _Z = b"0-+.:eTZ"
_MOST_EXPONENT = 280
_MICROS = 10 ** np.minimum(6, np.arange(26, -1, -1))  # in the last digit of a time, by its length
_DAYS_BEFORE = np.array([0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365])
_TWOS = 2.0 ** np.arange(-64, 12)


def _powers_of_ten() -> tuple[np.ndarray, np.ndarray]:
    """10^q as its leading 64 bits, read as a fraction, times a power of two."""
    tens = [Fraction(10) ** q for q in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)]
    shifts = [int(ten).bit_length() if ten >= 1 else 1 - ten.denominator.bit_length() for ten in tens]
    leading = [int(ten * Fraction(2) ** (64 - shift)) for ten, shift in zip(tens, shifts, strict=True)]
    return np.array(leading, np.uint64), 2.0 ** np.array(shifts)


_LEADING, _SCALES = _powers_of_ten()


def numbers(fields: Fields, mark: str) -> Floats:
    """`mark` is the decimal mark, or "" for whole numbers. Those that a float would respell (007, +5) give NaN."""
    return _in_calls(fields, lambda part, values: _numbers(part, ord(mark) if mark else -1, values))


def times(fields: Fields) -> Floats:
    """Seconds since 1970, from 2020-01-31 10:30 with optional seconds, their fraction, T and Z."""
    return _in_calls(fields, _times)


def _in_calls(fields: Fields, parse: Callable[[Fields, Floats], None]) -> Floats:
    values = np.empty(len(fields.starts))
    for first in range(0, len(values), ROWS_PER_CALL):
        checkpoint()
        parse(fields.take(rows := slice(first, first + ROWS_PER_CALL)), values[rows])
    return values


@kernel
def _numbers(fields: Fields, mark: int, values: Floats) -> None:
    for row in range(len(values)):
        begin, end = span(fields, row)
        values[row] = _number(fields.data, begin, end, mark) if begin < end else np.nan


@inline
def _number(data: ConstBytes, begin: int, end: int, mark: int) -> float:
    negative = data[unsigned(begin)] == _MINUS
    begin += negative
    at, digits = _digits(data, begin, end, 0)
    count, exponent = at - begin, 0
    if mark < 0:
        usual = at == end and 0 < count < 16 and (data[unsigned(begin)] != _ZERO or count + negative == 1)
        return float(digits * (1 - 2 * negative)) if usual else np.nan
    significant = count if digits or count > 19 else 0
    if at + 1 < end and data[unsigned(at)] == mark:
        point = at = at + 1
        while not significant and at < end and data[unsigned(at)] == _ZERO:
            at += 1
        stop, digits = _digits(data, at, end, digits)
        at, exponent, count, significant = stop, point - stop, count + stop - point, significant + stop - at
    if at + 1 < end and data[unsigned(at)] | 32 == _E:
        sign = data[unsigned(at + 1)]
        first = at + 1 + (sign in (_MINUS, _PLUS))
        at, power = _digits(data, first, end, 0)
        exponent += _MOST_EXPONENT**2 if not 0 < at - first < 4 else -power if sign == _MINUS else power
    if at < end or not count or significant > 19 or abs(exponent) > _MOST_EXPONENT:
        return np.nan
    return (_nearest(digits, exponent) if digits else 0.0) * (1 - 2 * negative)


@inline
def _digits(data: ConstBytes, at: int, end: int, value: int) -> tuple[int, int]:
    """Append a run of digits to `value`, modulo 2^64. Returns where the run ends too."""
    while at + 8 <= end:
        eight = eight_bytes(data, at, end) ^ 0x3030303030303030
        if (eight | (eight + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F:
            break
        eight = (eight * 10 + (eight >> 8)) & 0x00FF00FF00FF00FF
        eight = (eight * 100 + (eight >> 16)) & 0x0000FFFF0000FFFF
        value, at = _append(value, 100_000_000, (eight * 10_000 + (eight >> 32)) & 0xFFFFFFFF), at + 8
    while at < end and unsigned(signed(data[unsigned(at)]) - _ZERO) < unsigned(10):
        value, at = _append(value, 10, signed(data[unsigned(at)]) - _ZERO), at + 1
    return at, value


@inline
def _append(value: int, base: int, digit: int) -> int:
    return signed(unsigned(value) * unsigned(base) + unsigned(digit))


@inline
def _nearest(digits: int, exponent: int) -> float:
    """digits * 10^exponent, correctly rounded. The product's leading word is under 2 too low, so near ties give NaN."""
    shift, power = 64 - bit_length(digits), unsigned(exponent + _MOST_EXPONENT)
    product = _high_word(signed(unsigned(digits) << unsigned(shift)), signed(_LEADING[power]))
    dropped = 10 + (product < 0)
    rest, half = product & ((1 << dropped) - 1), 1 << (dropped - 1)
    if unsigned(half - rest) <= unsigned(1):
        return np.nan
    kept = signed(unsigned(product) >> unsigned(dropped)) + (rest > half)
    return kept * _TWOS[unsigned(64 + dropped - shift)] * _SCALES[power]


@inline
def _high_word(one: int, other: int) -> int:
    """The upper half of the 128-bit product of two unsigned words."""
    half, low = unsigned(32), unsigned(0xFFFFFFFF)
    a, b, c, d = unsigned(one) >> half, unsigned(one) & low, unsigned(other) >> half, unsigned(other) & low
    middle = a * d + (b * d >> half)
    return signed(a * c + (middle >> half) + ((middle & low) + b * c >> half))


@kernel
def _times(fields: Fields, values: Floats) -> None:
    data = fields.data
    for row in range(len(values)):
        begin, end = span(fields, row)
        length = end - begin - (begin < end and data[unsigned(end - 1)] == _Z)
        values[row] = _time(data, begin, length) if length in (16, 19) or 20 < length <= 26 else np.nan


@inline
def _time(data: ConstBytes, at: int, length: int) -> float:
    year, month = 100 * _pair(data, at, 0) + _pair(data, at + 2, 0), _pair(data, at + 5, _MINUS)
    day, hour, minute = _pair(data, at + 8, _MINUS), _pair(data, at + 11, 0), _pair(data, at + 14, _COLON)
    second = _pair(data, at + 17, _COLON) if length > 16 else 0
    stop, micros = _digits(data, at + 20, at + length, 0)
    if length > 19 and (data[at + 19] != _POINT or stop < at + length):
        return np.nan
    if year > 9999 or hour > 23 or minute > 59 or second > 59 or (data[at + 10] != SPACE and data[at + 10] != _T):
        return np.nan
    return _seconds(year, month, day, ((60 * hour + minute) * 60 + second) * 1_000_000 + micros * _MICROS[length])


@inline
def _pair(data: ConstBytes, at: int, before: int) -> int:
    """The value of two digits that follow the byte `before` (or any, for 0); otherwise 10,000."""
    tens, units = signed(data[unsigned(at)]) - _ZERO, signed(data[unsigned(at + 1)]) - _ZERO
    sound = (unsigned(tens) < unsigned(10)) & (unsigned(units) < unsigned(10))
    return 10 * tens + units if sound and (not before or data[unsigned(at - 1)] == before) else 10_000


@inline
def _seconds(year: int, month: int, day: int, micros: int) -> float:
    if not (year and 0 < month <= 12):
        return np.nan
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not 0 < day <= _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2):
        return np.nan
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400 + _DAYS_BEFORE[month - 1] + (leap and month > 2) + day
    return ((days - 719_163) * 86_400_000_000 + micros) / 1e6
