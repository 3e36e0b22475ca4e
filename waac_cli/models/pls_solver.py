"""Kernel PLS (Dayal and MacGregor 1997), which needs only XᵀY and products with XᵀX."""

import numpy as np

from waac_cli.compiled import step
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


@step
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


@step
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


@step
def dot(a: np.ndarray, b: np.ndarray) -> float:
    sums = splat_double(0.0)
    for left in range(0, len(a), DOUBLE_LANES):
        sums = fma(load(a, left), load(b, left), sums)
    return total(sums)


@step
def _scaled_sum(a: np.ndarray, factor: float, b: np.ndarray, out: np.ndarray) -> None:
    """out = a + factor × b."""
    for left in range(0, len(a), DOUBLE_LANES):
        store(out, left, fma(splat_double(factor), load(b, left), load(a, left)))


@step
def _strongest_mix(xy: np.ndarray, mix: np.ndarray) -> None:
    """The dominant eigenvector of YᵀXXᵀY. Squaring the matrix until its rank is 1 finds it."""
    size = len(mix)
    power, square = np.empty((size, size)), np.empty((size, size))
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
    scratch = matrix(3, size)
    weight, earlier, product = scratch[0], scratch[1], scratch[2]
    scores = matrix(1, x.shape[1])[0]
    overlaps, mix = np.empty(n_components), np.ones(responses)
    at_start = largest_variance = 0.0

    for component in range(n_components):
        unexplained = 0.0
        for response in range(responses):
            unexplained += dot(xy[response], xy[response])
        at_start = max(at_start, unexplained)
        if unexplained <= EXPLAINED * at_start:
            return coefficients, rotations[:component]

        # w: the direction of greatest covariance with what is left of Y.
        if responses > 1:
            _strongest_mix(xy, mix)
        combine_rows(xy, mix, responses, weight)

        # r = w - Σ (pᵀw) r: the same direction in terms of the undeflated X. In exact arithmetic
        # one term would do; with rounding, all are needed past a dozen components.
        rotation = rotations[component]
        dot_rows(loadings, weight, component, overlaps)
        combine_rows(rotations, overlaps, component, earlier)
        _scaled_sum(weight, -1.0, earlier, rotation)

        # XᵀX r, and from it tᵀt.
        if is_gram:
            combine_rows(x, rotation, size, product)
        else:
            combine_rows(x, rotation, size, scores)
            dot_rows(x, scores, size, product)
        squared_scores = dot(rotation, product)
        variance = squared_scores / dot(rotation, rotation)
        largest_variance = max(largest_variance, variance)
        if not variance > NULL_SPACE * largest_variance:
            return coefficients, rotations[:component]

        # p = XᵀX r / tᵀt and q = rᵀXᵀY / tᵀt; only XᵀY is deflated.
        loading = loadings[component]
        _scaled_sum(loading, 1 / squared_scores, product, loading)
        for response in range(responses):
            left, so_far = xy[response], coefficients[response]
            q = dot(rotation, left) / squared_scores
            _scaled_sum(left, -q, product, left)
            _scaled_sum(so_far, q, rotation, so_far)
    return coefficients, rotations
