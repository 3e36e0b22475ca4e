"""Sequential minimal optimisation with second-order working sets (Fan, Chen and Lin 2005).

Regression and classification are one problem here: maximise yᵀβ - ε|β| - βᵀKβ/2 with Σβ = 0 and
lower ≤ β ≤ upper. With residuals r = y - Kβ, raising β[i] gains r[i] + up[i] a unit, and lowering
β[j] costs r[j] + down[j]. `up` and `down` hold ±ε, or an infinity at a bound, so that the scans
need no branches and a regression has one variable a row where libsvm has two.
"""

import numpy as np

from waac_cli.compiled import step
from waac_cli.models.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    if_greater,
    lane_numbers,
    larger,
    largest,
    load,
    plain_int,
    splat,
    store,
)
from waac_cli.models.svm_rows import TILE_ROWS, RowCache, fetch, kernel_sums, new_cache

TOLERANCE = 1e-3  # libsvm's
MIN_CURVATURE = 1e-6  # between two copies of one point
# Steps between like points are partly undone by their neighbours', so they go further than is best
# for the pair. That saves a third of the iterations, and below twice the best each still gains.
OVERSHOOT = 0.8
ROUNDING = 6e-8  # of one single-precision update


@step
def iteration_limit(n_points: int) -> int:
    return 1_000_000 + 100 * n_points


@step
def _track(value: Lanes, at: Lanes, best: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """Each lane's largest value so far, and where it was."""
    return larger(value, best[0]), if_greater(value, best[0], at, best[1])


@step
def _winner(even: tuple[Lanes, Lanes], odd: tuple[Lanes, Lanes]) -> int:
    values, at = _track(odd[0], odd[1] + splat(LANES), even)
    return int(largest(if_greater(splat(largest(values)), values, splat(0.0), at)))


@step
def _update_and_choose_first(
    residuals: np.ndarray, up: np.ndarray, rows: np.ndarray, i_at: int, j_at: int, change: float
) -> int:
    """Apply the last step to the residuals, and find the point that gains most by rising."""
    even = odd = splat(-np.inf), splat(0.0)  # two chains, so that neither waits for the other
    at, factor = lane_numbers(), splat(change)
    for left in range(0, len(residuals), 2 * LANES):
        right = left + LANES
        a = fma(factor, load(rows, j_at + left) - load(rows, i_at + left), load(residuals, left))
        b = fma(factor, load(rows, j_at + right) - load(rows, i_at + right), load(residuals, right))
        store(residuals, left, a)
        store(residuals, right, b)
        even, odd = _track(a + load(up, left), at, even), _track(b + load(up, right), at, odd)
        at = at + splat(2 * LANES)
    return _winner(even, odd)


@step
def _improvement(gap: Lanes, kernel: Lanes) -> Lanes:
    return gap * gap / larger(splat(1.0) - kernel, splat(MIN_CURVATURE))


@step
def _choose_second(
    residuals: np.ndarray, down: np.ndarray, rows: np.ndarray, i_at: int, gain: float
) -> tuple[int, float]:
    """The partner whose step improves the objective most, and the largest violation."""
    zero, top = splat(0.0), splat(gain)
    even = odd = zero, zero
    widest, at = zero, lane_numbers()
    for left in range(0, len(residuals), 2 * LANES):
        right = left + LANES
        a = larger(top - (load(residuals, left) + load(down, left)), zero)
        b = larger(top - (load(residuals, right) + load(down, right)), zero)
        widest = larger(widest, larger(a, b))
        even = _track(_improvement(a, load(rows, i_at + left)), at, even)
        odd = _track(_improvement(b, load(rows, i_at + right)), at, odd)
        at = at + splat(2 * LANES)
    return _winner(even, odd), largest(widest)


@step
def _fetch_with_likely(
    cache: RowCache, point: int, pinned: int, state: np.ndarray, level: float
) -> None:
    """Compute an absent row, and with it those of the absent points that violate `level` most."""
    residuals, up, down, present = state[0], state[1], state[2], cache.present
    present[point] = -np.inf
    best, at, middle = (splat(-np.inf), splat(-1.0)), lane_numbers(), splat(level)
    for left in range(0, len(residuals), LANES):
        excess = load(residuals, left) - middle
        violation = larger(excess + load(up, left), splat(0.0) - (excess + load(down, left)))
        best = _track(violation + load(present, left), at, best)
        at = at + splat(LANES)

    points, count = np.empty(TILE_ROWS, np.int64), 1
    points[0] = point
    values, at = best
    while count < TILE_ROWS and largest(values) > -np.inf:
        other = largest(if_greater(splat(largest(values)), values, splat(-1.0), at))
        distance = (at - splat(other)) * (at - splat(other))
        values = if_greater(distance, splat(0.0), values, splat(-np.inf))
        points[count] = int(other)
        count += 1
    fetch(cache, points[:count], pinned)


@step
def _offsets(beta: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    up = -np.inf if beta >= upper else (epsilon if beta < 0 else -epsilon)
    down = np.inf if beta <= lower else (-epsilon if beta > 0 else epsilon)
    return up, down


@step
def _bias(state: np.ndarray, n_points: int) -> float:
    """As libsvm: the mean over points strictly inside their bounds, or the middle of the gap."""
    free_sum, n_free, highest, lowest = 0.0, 0, -np.inf, np.inf
    for i in range(n_points):
        gain, cost = np.float64(state[0, i] + state[1, i]), np.float64(state[0, i] + state[2, i])
        highest, lowest = max(highest, gain), min(lowest, cost)
        if state[1, i] == state[2, i]:
            free_sum += gain
            n_free += 1
    return free_sum / n_free if n_free else (highest + lowest) / 2


@step
def solve(
    panels: np.ndarray,
    y: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
    workspace: np.ndarray,
) -> tuple[np.ndarray, float]:
    """β and the bias, which is NaN if the iteration limit came before convergence."""
    n = len(y)
    cache = new_cache(panels, n, workspace)
    rows, slot_of, width = cache.rows, cache.slot_of, cache.rows.shape[1]
    state = aligned_zeros(3 * width, np.float32).reshape(3, width)
    residuals, up, down = state[0], state[1], state[2]
    beta = np.zeros(n)
    for i in range(width):
        up[i], down[i] = _offsets(0.0, lower[i], upper[i], epsilon) if i < n else (-np.inf, np.inf)
        residuals[i] = y[i] if i < n else 0.0

    i_at = j_at = plain_int(0)
    change = drift = level = 0.0
    rows[0, :] = 0.0  # read, times zero, before any row exists
    for _ in range(iteration_limit(n)):
        i = _update_and_choose_first(residuals, up, rows, i_at, j_at, change)
        if slot_of[i] < 0:
            _fetch_with_likely(cache, i, plain_int(-1), state, level)
        i_at, gain = slot_of[i] * width, residuals[i] + up[i]
        j, violation = _choose_second(residuals, down, rows, i_at, gain)

        if violation < TOLERANCE:
            if ROUNDING * np.sqrt(drift) < TOLERANCE / 10:
                return beta, _bias(state, n)
            # Long steps have let rounding into the residuals: convergence must hold without it.
            sums = kernel_sums(panels, beta, panels)
            for k in range(n):
                residuals[k] = y[k] - sums[k]
            change = drift = 0.0
            continue

        level = gain - violation / 2
        if slot_of[j] < 0:
            _fetch_with_likely(cache, j, i, state, level)
        j_at = slot_of[j] * width

        # The step along the pair stops at a bound or at the corner of |β|.
        ceiling, floor = (0.0 if beta[i] < 0 else upper[i]), (0.0 if beta[j] > 0 else lower[j])
        room_i, room_j = ceiling - beta[i], beta[j] - floor
        likeness = min(np.float64(rows[slot_of[i], j]), 1.0 - MIN_CURVATURE)
        best_step = (gain - (residuals[j] + down[j])) / (2 * (1.0 - likeness))
        change = min((1.0 + OVERSHOOT * likeness) * best_step, min(room_i, room_j))
        beta[i] = ceiling if change == room_i else beta[i] + change
        beta[j] = floor if change == room_j else beta[j] - change
        up[i], down[i] = _offsets(beta[i], lower[i], upper[i], epsilon)
        up[j], down[j] = _offsets(beta[j], lower[j], upper[j], epsilon)
        drift += 1.0 + change * change
    return beta, np.nan
