"""Kernel PLS (Dayal and MacGregor 1997), which needs only XᵀY and products with XᵀX."""

import numpy as np

from waac_cli.compiled import lean_step, step
from waac_cli.models.simd import (
    DOUBLE_LANES,
    aligned_zeros,
    fma,
    load,
    padded,
    splat_double,
    splat_from,
    store,
    total,
)

EXPLAINED = 1e-26  # of the squared XᵀY at the start: later components would change nothing
NULL_SPACE = 1e-13  # of the largest variance along a direction: the rank has been reached


@step
def matrix(n_rows: int, n_columns: int) -> np.ndarray:
    """Zeros, with each row padded to whole vectors so that no loop has a remainder."""
    width = padded(n_columns, DOUBLE_LANES)
    return aligned_zeros(n_rows * width, np.float64).reshape(n_rows, width)


@lean_step
def combine_rows(rows: np.ndarray, weights: np.ndarray, count: int, out: np.ndarray) -> None:
    """out = Σ weights[i] × rows[i] over the first `count` rows.

    Sums stay in registers, several at a time so that one need not wait for another.
    """
    width = rows.shape[1]
    zero = splat_double(0.0)
    left = 0
    while width - left >= 5 * DOUBLE_LANES:
        a = b = c = d = e = zero
        for i in range(count):
            weight, at = splat_from(weights, i), i * width + left
            a = fma(weight, load(rows, at), a)
            b = fma(weight, load(rows, at + 8), b)
            c = fma(weight, load(rows, at + 16), c)
            d = fma(weight, load(rows, at + 24), d)
            e = fma(weight, load(rows, at + 32), e)
        store(out, left, a)
        store(out, left + 8, b)
        store(out, left + 16, c)
        store(out, left + 24, d)
        store(out, left + 32, e)
        left += 5 * DOUBLE_LANES
    while width - left >= 2 * DOUBLE_LANES:
        a = b = c = d = zero
        for i in range(0, count - 1, 2):
            upper, lower, at = splat_from(weights, i), splat_from(weights, i + 1), i * width + left
            a, b = fma(upper, load(rows, at), a), fma(upper, load(rows, at + 8), b)
            c, d = fma(lower, load(rows, at + width), c), fma(lower, load(rows, at + width + 8), d)
        if count % 2:
            weight, at = splat_from(weights, count - 1), (count - 1) * width + left
            a, b = fma(weight, load(rows, at), a), fma(weight, load(rows, at + 8), b)
        store(out, left, a + c)
        store(out, left + 8, b + d)
        left += 2 * DOUBLE_LANES
    whole = count - count % 4
    while left < width:
        a = b = c = d = zero
        for i in range(0, whole, 4):
            at = i * width + left
            a = fma(splat_from(weights, i), load(rows, at), a)
            b = fma(splat_from(weights, i + 1), load(rows, at + width), b)
            c = fma(splat_from(weights, i + 2), load(rows, at + 2 * width), c)
            d = fma(splat_from(weights, i + 3), load(rows, at + 3 * width), d)
        for i in range(whole, count):
            a = fma(splat_from(weights, i), load(rows, i * width + left), a)
        store(out, left, (a + b) + (c + d))
        left += DOUBLE_LANES


@lean_step
def _symmetric_product(gram: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """out = gram × vector, reading each row only up to the end of its block on the diagonal.

    The time goes on fetching the matrix, so an entry serves both its row and its column.
    """
    size, width = gram.shape
    zero = splat_double(0.0)
    for left in range(0, width, DOUBLE_LANES):
        store(out, left, zero)
    for top in range((size - 1) // 4 * 4, -1, -4):
        # A row past the last is read as the last, and meets a zero of the vector's padding.
        at0, at1 = top * width, min(top + 1, size - 1) * width
        at2, at3 = min(top + 2, size - 1) * width, min(top + 3, size - 1) * width
        w0, w1 = splat_from(vector, top), splat_from(vector, top + 1)
        w2, w3 = splat_from(vector, top + 2), splat_from(vector, top + 3)
        a = b = c = d = zero
        diagonal = top - top % DOUBLE_LANES
        for left in range(0, diagonal, DOUBLE_LANES):
            g0, g1 = load(gram, at0 + left), load(gram, at1 + left)
            g2, g3 = load(gram, at2 + left), load(gram, at3 + left)
            part = load(vector, left)
            a, b, c, d = fma(g0, part, a), fma(g1, part, b), fma(g2, part, c), fma(g3, part, d)
            store(out, left, fma(g0, w0, fma(g1, w1, fma(g2, w2, fma(g3, w3, load(out, left))))))
        part = load(vector, diagonal)
        a, b = fma(load(gram, at0 + diagonal), part, a), fma(load(gram, at1 + diagonal), part, b)
        c, d = fma(load(gram, at2 + diagonal), part, c), fma(load(gram, at3 + diagonal), part, d)
        out[top] += total(a)
        out[top + 1] += total(b)
        out[top + 2] += total(c)
        out[top + 3] += total(d)
    for i in range(size, width):
        out[i] = 0.0


@lean_step
def dot_rows(rows: np.ndarray, vector: np.ndarray, count: int, out: np.ndarray) -> None:
    """out[i] = rows[i] · vector for the first `count` rows."""
    width = rows.shape[1]
    whole = count - count % 4
    for i in range(0, whole, 4):
        a = b = c = d = splat_double(0.0)
        for left in range(0, width, DOUBLE_LANES):
            part, at = load(vector, left), i * width + left
            a = fma(part, load(rows, at), a)
            b = fma(part, load(rows, at + width), b)
            c = fma(part, load(rows, at + 2 * width), c)
            d = fma(part, load(rows, at + 3 * width), d)
        out[i], out[i + 1], out[i + 2], out[i + 3] = total(a), total(b), total(c), total(d)
    for i in range(whole, count):
        out[i] = dot(rows[i], vector)


@lean_step
def dot(a: np.ndarray, b: np.ndarray) -> float:
    sums = splat_double(0.0)
    for left in range(0, len(a), DOUBLE_LANES):
        sums = fma(load(a, left), load(b, left), sums)
    return total(sums)


@lean_step
def _scaled_sum(a: np.ndarray, factor: float, b: np.ndarray, out: np.ndarray) -> None:
    """out = a + factor × b."""
    for left in range(0, len(a), DOUBLE_LANES):
        store(out, left, fma(splat_double(factor), load(b, left), load(a, left)))


@lean_step
def _strongest_mix(xy: np.ndarray, small: np.ndarray) -> None:
    """Set small[0] to the dominant eigenvector of YᵀXXᵀY, by squaring until the rank is 1."""
    size = len(xy)
    mix, power, square = small[0], small[1 : size + 1], small[size + 1 :]
    for a in range(size):
        dot_rows(xy, xy[a], size, power[a])
    for _ in range(60):
        trace = next_trace = 0.0
        for a in range(size):
            trace += power[a, a]
        for a in range(size):
            for b in range(size):
                entry = 0.0
                for c in range(size):
                    entry += (power[a, c] / trace) * (power[b, c] / trace)
                square[a, b] = entry
            next_trace += square[a, a]
        power, square = square, power
        if not next_trace < 1 - 1e-12:
            break
    strongest = 0
    for a in range(size):
        strongest = a if power[a, a] > power[strongest, strongest] else strongest
    for a in range(size):
        mix[a] = power[strongest, a]


@step
def solve(
    x: np.ndarray, is_gram: bool, xy: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (responses, descriptors) and the rotations (components, descriptors).

    `x` is XᵀX or, without `is_gram`, Xᵀ itself. `xy` is YᵀX and is used up.
    """
    size, responses = len(x), len(xy)
    coefficients = matrix(responses, size)
    rotations, loadings = matrix(n_components, size), matrix(n_components, size)
    scratch = matrix(5, max(x.shape[1], size, n_components))
    small = np.ones((2 * responses + 1, responses))
    found = _extract(x, is_gram, xy, coefficients, rotations, loadings, scratch, small)
    return coefficients, rotations[:found]


@lean_step
def _extract(
    x: np.ndarray,
    is_gram: bool,
    xy: np.ndarray,
    coefficients: np.ndarray,
    rotations: np.ndarray,
    loadings: np.ndarray,
    scratch: np.ndarray,
    small: np.ndarray,
) -> int:
    """Take components until there are enough or none is left, and count them."""
    size, (responses, width) = len(x), xy.shape
    weight, earlier, product = scratch[0][:width], scratch[1][:width], scratch[2][:width]
    scores, overlaps, mix = scratch[3], scratch[4], small[0]
    at_start = largest_variance = 0.0

    for component in range(len(rotations)):
        unexplained = 0.0
        for response in range(responses):
            unexplained += dot(xy[response], xy[response])
        at_start = max(at_start, unexplained)
        if unexplained <= EXPLAINED * at_start:
            return component

        # w: the direction of greatest covariance with what is left of Y.
        if responses > 1:
            _strongest_mix(xy, small)
        combine_rows(xy, mix, responses, weight)

        # r = w - Σ (pᵀw) r: the same direction in terms of the undeflated X. In exact arithmetic
        # one term would do; with rounding, all are needed past a dozen components.
        rotation = rotations[component]
        dot_rows(loadings, weight, component, overlaps)
        combine_rows(rotations, overlaps, component, earlier)
        _scaled_sum(weight, -1.0, earlier, rotation)

        # XᵀX r, and from it tᵀt.
        if is_gram:
            _symmetric_product(x, rotation, product)
        else:
            combine_rows(x, rotation, size, scores)
            dot_rows(x, scores, size, product)
        squared_scores = dot(rotation, product)
        variance = squared_scores / dot(rotation, rotation)
        largest_variance = max(largest_variance, variance)
        if not variance > NULL_SPACE * largest_variance:
            return component

        # p = XᵀX r / tᵀt and q = rᵀXᵀY / tᵀt; only XᵀY is deflated.
        loading = loadings[component]
        _scaled_sum(loading, 1 / squared_scores, product, loading)
        for response in range(responses):
            left, so_far = xy[response], coefficients[response]
            q = dot(rotation, left) / squared_scores
            _scaled_sum(left, -q, product, left)
            _scaled_sum(so_far, q, rotation, so_far)
    return len(rotations)
