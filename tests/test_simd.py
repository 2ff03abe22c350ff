"""The vector instructions against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from inducer import _simd as simd
from inducer._jit import Bytes, Floats, Floats2, Int32s, Ints, Ints2, Uint32s, kernel

pytestmark = pytest.mark.kernels


@kernel
def on_floats(items: Floats, out: Floats2) -> tuple[float, float, float, int]:
    a, b = simd.load(items, 1, 4), simd.load(items, 5, 4)
    for row, result in enumerate((a + b, a - b, a * b, a / 4, simd.lower(a, b), simd.higher(a, b))):
        simd.store(out, 4 * row, result)
    for row, holds in enumerate((a < b, a <= b, a > b, a >= b, a == b)):
        simd.store(out, 4 * (6 + row), simd.where(holds, simd.splat(1.0, 4), simd.splat(0.0, 4)))
    return simd.total(a), simd.least(a), simd.greatest(a), simd.first_true(a > b)


@settings(max_examples=50)
@given(st.lists(st.integers(-3, 3), min_size=9, max_size=9))
def test_floats(numbers):
    items, out = np.array(numbers) / 2, np.empty((11, 4))
    a, b = items[1:5], items[5:]
    assert on_floats(items, out) == (a.sum(), a.min(), a.max(), np.append(a > b, True).argmax())
    assert_array_equal(out[:6], [a + b, a - b, a * b, a / 4, np.minimum(a, b), np.maximum(a, b)])
    assert_array_equal(out[6:], [a < b, a <= b, a > b, a >= b, a == b])


def test_no_comparison_with_nan_holds():
    out = np.empty((11, 4))
    assert on_floats(np.full(9, np.nan), out)[3] == 4
    assert not out[6:].any()


@kernel
def on_integers(plain: Uint32s, with_sign: Int32s, out: Ints2) -> tuple[int, int]:
    u, s = simd.load(plain, 0, 8), simd.load(with_sign, 0, 8)
    for row, result in enumerate((u, u - 1, u * 3, u & 6, u | 6, u << 2, u >> 2, simd.convert(u > 5, np.uint32))):
        simd.store(out, 8 * row, simd.convert(result, np.int64))
    simd.store(out, 64, simd.convert(s, np.int64))
    simd.store(out, 72, simd.convert(s > 5, np.int64))
    simd.store(out, 80, simd.convert(simd.convert(s, np.float64) / 2, np.int64))
    simd.store(out, 88, simd.convert(simd.convert(u, np.float64), np.int64))
    return simd.greatest(u), simd.least(s)


def test_integers_keep_their_sign_and_wrap_round():
    u = np.array([0, 1, 5, 6, 77, 1 << 31, (1 << 32) - 3, (1 << 32) - 1], np.uint32)
    s, out = u.view(np.int32), np.empty((12, 8), np.int64)
    assert on_integers(u, s, out) == (u.max(), s.min())
    assert_array_equal(out, [u, u - 1, u * 3, u & 6, u | 6, u << 2, u >> 2, u > 5, s, s > 5, np.trunc(s / 2), u])


@kernel
def move_word(octets: Bytes, source: int, target: int) -> int:
    word = simd.load_word(octets, source)
    simd.store_word(octets, target, word)
    return word


def test_words_are_little_endian_at_any_offset():
    octets = np.arange(248, 256, dtype=np.uint8)
    assert move_word(octets, 1, 3) == int.from_bytes(bytes([249, 250, 251, 252]), "little")
    assert octets.tolist() == [248, 249, 250, 249, 250, 251, 252, 255]


@kernel
def bit_lengths(numbers: Ints) -> None:
    for i in range(len(numbers)):
        numbers[i] = simd.bit_length(numbers[i])


def test_bit_length():
    numbers = np.array([0, 1, 2, 255, 256, (1 << 63) - 1])
    bit_lengths(numbers)
    assert numbers.tolist() == [0, 1, 2, 8, 9, 63]


@kernel
def rearrange(items: Floats, out: Floats2) -> float:
    a, b = simd.load(items, 0, 4), simd.load(items, 4, 4)
    both = simd.join(a, b)
    simd.prefetch(items, 1 << 40)
    simd.store(out, 0, simd.interleave(a, b))
    simd.store(out, 8, simd.join(simd.half(both, 1), simd.every(both, 1, 2)))
    simd.store(out, 16, simd.load_part(items, 5, 8))
    simd.store(out, 24, simd.multiply_add(both, both, 0.5))
    simd.store(out, 32, simd.reinterpret(simd.reinterpret(both, np.int64) + (1 << 52), np.float64))
    return simd.lane(b, 2)


def test_lanes_are_rearranged():
    x, out = np.arange(1.0, 9.0), np.empty((5, 8))
    assert rearrange(x, out) == 7
    moved = [[1, 5, 2, 6, 3, 7, 4, 8], [5, 6, 7, 8, 2, 4, 6, 8], [6, 7, 8, 0, 0, 0, 0, 0]]
    assert_array_equal(out, [*moved, x * x + 0.5, 2 * x])
