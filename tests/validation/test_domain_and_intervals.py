import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from waac_cli.validation import domain
from waac_cli.validation.domain import domain_distance, leverage_domain, neighbour_domain
from waac_cli.validation.intervals import half_width

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def rows(n, width=4):
    return np.random.default_rng(n).normal(size=(n, width))


def test_leverage_is_the_diagonal_of_the_hat_matrix():
    scores = (rows(40) + 3) * [1, 1, 1e-3, 1e-9]
    basis = np.linalg.qr(np.column_stack([np.ones(40), scores]))[0]
    arrays = leverage_domain(scores)
    assert domain_distance(arrays, scores) == pytest.approx((basis**2).sum(axis=1), rel=1e-5)
    assert arrays["limit"] == 3 * 5 / 40


def test_neighbour_distances_match_scikit_learn():
    training, new = rows(700), rows(900)
    arrays, oracle = neighbour_domain(training), NearestNeighbors(n_neighbors=5).fit(training)
    expected = oracle.kneighbors(new)[0].mean(axis=1)
    assert domain_distance(arrays, new) == pytest.approx(expected, rel=1e-4)
    assert arrays["limit"] == pytest.approx(np.percentile(oracle.kneighbors()[0].mean(axis=1), 95))


def test_a_capped_reference_still_admits_most_like_compounds(monkeypatch):
    monkeypatch.setattr(domain, "MAX_REFERENCE_ROWS", 500)
    arrays = neighbour_domain(rows(5000))
    assert len(arrays["reference"]) == 500
    inside = domain_distance(arrays, rows(2000)) <= arrays["limit"]
    assert inside.mean() == pytest.approx(0.95, abs=0.025)


def test_copies_of_repeated_training_rows_are_inside():
    arrays = neighbour_domain(np.repeat(rows(3), 10, axis=0))
    assert (domain_distance(arrays, rows(3)) <= arrays["limit"]).all()


@pytest.mark.parametrize("build", [leverage_domain, neighbour_domain])
def test_absurd_values_and_gaps_are_never_inside(build):
    arrays, new = build(rows(50)), np.zeros((3, 4))
    new[1:, 0] = 1e200, np.nan
    assert (domain_distance(arrays, new) <= arrays["limit"]).tolist() == [True, False, False]


@pytest.mark.parametrize("n", [0, 1, 2])
@pytest.mark.parametrize("build", [leverage_domain, neighbour_domain])
def test_tiny_training_sets(build, n):
    arrays = build(rows(n))
    assert np.isfinite(arrays["limit"])
    assert np.isfinite(domain_distance(arrays, rows(n))).sum() == n


@pytest.mark.parametrize(
    ("n", "level", "expected"),
    [(0, 0.9, None), (19, 0.5, None), (20, 0.9, 19), (98, 0.99, None), (99, 0.55, 55)],
)
def test_half_width_is_the_conformal_order_statistic(n, level, expected):
    assert half_width(np.arange(n, 0.0, -1), level) == expected


def test_intervals_cover_their_level():
    draws = np.abs(rows(4000, 30))
    covered = [draw[0] <= half_width(draw[1:], 0.9) for draw in draws]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)
