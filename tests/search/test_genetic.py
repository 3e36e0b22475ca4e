import numpy as np
import pytest

from tests.search.problems import make_space, make_strategy
from waac_cli.search.base import Candidates


def seeded(subsets, space, **settings):
    """A search whose first generation is `subsets`, best first."""
    strategy = make_strategy("genetic", space, ants=len(subsets), **settings)
    strategy.tell(Candidates(subsets, strategy.ask().values), np.arange(len(subsets), dtype=float))
    return strategy


def test_the_next_generation_is_the_best_half_of_old_and_of_new():
    strategy = seeded(np.eye(50, dtype=bool), make_space(50))
    offspring = strategy.ask()
    strategy.tell(offspring, 149.0 - np.arange(50))
    assert strategy.state.losses.tolist() == [*range(25), *range(100, 125)]
    assert (strategy.state.subsets[:25] == np.eye(50)[:25]).all()
    assert (strategy.state.subsets[25:] == offspring.subsets[:24:-1]).all()


def test_tournament_winners_leave_the_pool():
    marked = np.hstack([np.eye(50, dtype=bool), np.ones((50, 1), dtype=bool)])
    strategy = seeded(marked, make_space(51), tournament_size=50, mutation_rate=0)
    inherited = strategy.ask().subsets[:, :50].any(axis=0)
    assert np.flatnonzero(inherited).tolist() == list(range(10))


def test_crossover_has_one_cut_and_two_complementary_children():
    odd = np.arange(20) % 2 == 1
    strategy = seeded(np.array([odd, ~odd] * 25), make_space(20), mutation_rate=0)
    from_odd = strategy.ask().subsets == odd
    cuts = np.diff(from_odd, axis=1).sum(axis=1)
    assert set(cuts) == {0, 1}
    crossed = from_odd[cuts == 1]
    assert (crossed[::2] != crossed[1::2]).all()


def test_bits_flip_both_ways_at_the_mutation_rate():
    parent = np.arange(400) < 200
    flipped = seeded(np.tile(parent, (50, 1)), make_space(400)).ask().subsets != parent
    assert flipped[:, parent].mean() == pytest.approx(0.04, abs=0.007)
    assert flipped[:, ~parent].mean() == pytest.approx(0.04, abs=0.007)


def test_under_a_tight_limit_children_still_resemble_their_parents():
    parent = np.arange(5000) < 10
    children = seeded(np.tile(parent, (50, 1)), make_space(5000, limit=10)).ask().subsets
    assert children[:, parent].mean() > 0.85
    assert children[:, ~parent].any()
