"""The two matrix products of a tile, whose rows are variables and whose columns are cases.

Both work on 3 x 4 rows at a time, which fills the sixteen vector registers of AVX2. At the
widths usual here they are about twice as fast as BLAS, which first repacks its operands.
"""

from demarcate.arrays import Floats
from demarcate.kernels.compile import helper, summing_helper

_PANEL = 96  # rows of a wide tile that stay in the second-level cache together


@summing_helper
def dot(left: Floats, right: Floats, count: int) -> float:
    """The inner product of the first `count` entries."""
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@summing_helper
def add_inner_products(left: Floats, right: Floats, count: int, out: Floats, lower: bool) -> None:
    """out[a, b] += left[a] . right[b]. With `lower`, entries above the diagonal are arbitrary."""
    whole = len(left) - len(left) % 3
    for panel in range(0, len(right), _PANEL):
        for a in range(0, whole, 3):
            stop = min(panel + _PANEL, a + 3 if lower else len(right))
            for b in range(panel, stop, 4):
                b1, b2, b3 = min(b + 1, stop - 1), min(b + 2, stop - 1), min(b + 3, stop - 1)
                s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = 0.0
                for i in range(count):
                    u, v, w = left[a, i], left[a + 1, i], left[a + 2, i]
                    x = right[b, i]
                    s00, s10, s20 = s00 + u * x, s10 + v * x, s20 + w * x
                    x = right[b1, i]
                    s01, s11, s21 = s01 + u * x, s11 + v * x, s21 + w * x
                    x = right[b2, i]
                    s02, s12, s22 = s02 + u * x, s12 + v * x, s22 + w * x
                    x = right[b3, i]
                    s03, s13, s23 = s03 + u * x, s13 + v * x, s23 + w * x
                sums = ((s00, s10, s20), (s01, s11, s21), (s02, s12, s22), (s03, s13, s23))
                for column in range(min(4, stop - b)):
                    first, second, third = sums[column]
                    out[a, b + column] += first
                    out[a + 1, b + column] += second
                    out[a + 2, b + column] += third
    for a in range(whole, len(left)):
        for b in range(a + 1 if lower else len(right)):
            total = 0.0
            for i in range(count):
                total += left[a, i] * right[b, i]
            out[a, b] += total


@helper
def _four(factors: Floats, row: int, start: int, stop: int) -> tuple[float, float, float, float]:
    return (
        factors[row, start],
        factors[row, start + 1] if start + 1 < stop else 0.0,
        factors[row, start + 2] if start + 2 < stop else 0.0,
        factors[row, start + 3] if start + 3 < stop else 0.0,
    )


@helper
def combine_rows(factors: Floats, tile: Floats, count: int, out: Floats, width: int) -> None:
    """out[a] = sum of factors[a, b] * tile[b] over b < width."""
    whole = len(factors) - len(factors) % 3
    for a in range(len(factors)):
        for i in range(count):
            out[a, i] = 0.0
    for b in range(0, width, 4):
        t0, t1 = tile[b], tile[min(b + 1, width - 1)]
        t2, t3 = tile[min(b + 2, width - 1)], tile[min(b + 3, width - 1)]
        for a in range(0, whole, 3):
            u0, u1, u2, u3 = _four(factors, a, b, width)
            v0, v1, v2, v3 = _four(factors, a + 1, b, width)
            w0, w1, w2, w3 = _four(factors, a + 2, b, width)
            for i in range(count):
                x0, x1, x2, x3 = t0[i], t1[i], t2[i], t3[i]
                out[a, i] = out[a, i] + u0 * x0 + u1 * x1 + u2 * x2 + u3 * x3
                out[a + 1, i] = out[a + 1, i] + v0 * x0 + v1 * x1 + v2 * x2 + v3 * x3
                out[a + 2, i] = out[a + 2, i] + w0 * x0 + w1 * x1 + w2 * x2 + w3 * x3
        for a in range(whole, len(factors)):
            u0, u1, u2, u3 = _four(factors, a, b, width)
            for i in range(count):
                out[a, i] = out[a, i] + u0 * t0[i] + u1 * t1[i] + u2 * t2[i] + u3 * t3[i]
