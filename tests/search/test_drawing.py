import numpy as np
import pytest

from tests.search.problems import AXES, make_space
from waac_cli.search.drawing import draw_bits, draw_subsets, random_candidates, trim
from waac_cli.search.weighted_grid import WeightedGrid


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("rare", [5, 1000], ids=["narrow", "wide"])
def test_bits_follow_their_probabilities(rare, rng):
    probability = np.array([0, 1, 0.9, 0.3] + [0.01] * rare)
    frequency = draw_bits(4000, probability, rng).mean(axis=0)
    assert frequency[:2].tolist() == [0, 1]
    assert frequency[2:4] == pytest.approx([0.9, 0.3], abs=0.02)
    assert frequency[4:].mean() == pytest.approx(0.01, rel=0.15)


def test_empty_subsets_are_redrawn_from_the_same_probabilities(rng):
    subsets = draw_subsets(3000, np.array([0.5, 0, 0.5]), make_space(3), rng)
    assert subsets.any(axis=1).all()
    assert subsets.mean(axis=0) == pytest.approx([2 / 3, 0, 2 / 3], abs=0.03)


def test_trimming_spares_kept_descriptors_and_favours_no_other(rng):
    subsets = np.ones((3001, 10), dtype=bool)
    subsets[0, 2:] = False
    trim(subsets, make_space(10, keep=[0], limit=4), rng)
    assert subsets.sum(axis=1).tolist() == [2] + [4] * 3000
    assert subsets.mean(axis=0) == pytest.approx([1] + [1 / 3] * 9, abs=0.03)


def test_a_limit_lowers_the_start_probability(rng):
    space = make_space(200, limit=10)
    sizes = random_candidates(500, space.full_pool, space, rng).subsets.sum(axis=1)
    assert 8 < sizes.mean() < 9.5


def test_grid_values_are_drawn_by_weight_and_never_from_the_padding(rng):
    weights = np.ones((3, 5))
    weights[2, :3] = [1, 0, 3]
    grid = WeightedGrid(AXES)
    frequency = grid.held(grid.draw(4000, weights, rng)).mean(axis=0)
    expected = [[0.2] * 5, [1, 0, 0, 0, 0], [0.25, 0, 0.75, 0, 0]]
    np.testing.assert_allclose(frequency, expected, atol=0.025)
