import numpy as np
import pytest

from tests.search.problems import loss, make_space, make_strategy, run, true_descriptors
from waac_cli.search.base import Candidates


def tell(strategy, subsets, losses=1.0, value=1.0):
    """Answer an `ask` with models of the test's own choosing."""
    values = np.tile([value, 0.5, 0.1], (len(subsets), 1))
    strategy.ask()
    strategy.tell(Candidates(subsets, values), np.full(len(subsets), losses))


def held_by(counts, ants):
    return np.arange(ants)[:, None] < np.array(counts)


def test_ants_start_with_half_the_descriptors_and_any_value():
    subsets, values = make_strategy("waac", make_space(), ants=4000).ask()
    assert subsets.mean(axis=0) == pytest.approx(np.full(30, 0.5), abs=0.03)
    assert np.unique(values[:, 0], return_counts=True)[1] == pytest.approx([800] * 5, rel=0.1)


def test_moving_probability_is_the_mean_of_the_current_and_best_fractions():
    strategy = make_strategy("waac", make_space(4), ants=4000)
    tell(strategy, held_by([4000, 4000, 800, 0], 4000), losses=1, value=3)
    tell(strategy, held_by([4000, 2000, 0, 0], 4000), losses=2, value=9)
    subsets, values = strategy.ask()
    assert subsets.mean(axis=0) == pytest.approx([1, 0.75, 0.1, 0], abs=0.02)
    assert set(values[:, 0]) == {3, 9}
    assert np.mean(values[:, 0] == 3) == pytest.approx(0.5, abs=0.03)


def test_each_ant_remembers_its_own_best():
    strategy = make_strategy("waac", make_space(2), ants=3)
    tell(strategy, np.array([[True, False]] * 3), losses=[1, 1, 1])
    tell(strategy, np.array([[False, True]] * 3), losses=[0.5, 1, 2])
    assert strategy.state.best_subsets[:, 1].tolist() == [True, False, False]


@pytest.mark.parametrize(("ants", "threshold", "needed"), [(50, 0.2, 10), (100, 0.07, 7)])
def test_winnowing_keeps_what_reaches_the_threshold_in_best_models(ants, threshold, needed):
    strategy = make_strategy(
        "waac", make_space(4), ants=ants, winnow_interval=2, winnow_threshold=threshold
    )
    tell(strategy, held_by([ants, needed, needed - 1, 0], ants), losses=1)
    tell(strategy, held_by([0, 0, ants, ants], ants), losses=2)
    assert (strategy.phase, strategy.pool_size) == (1, 4)
    assert strategy.ask().subsets.any(axis=0).tolist() == [True, True, False, False]
    assert (strategy.phase, strategy.pool_size) == (2, 2)


def test_winnowing_never_empties_the_pool():
    strategy = make_strategy("waac", make_space(10), ants=10, winnow_interval=1)
    tell(strategy, np.eye(10, dtype=bool))
    strategy.ask()
    assert (strategy.phase, strategy.pool_size) == (2, 10)


def test_a_new_phase_has_no_memory_and_a_new_grid():
    space = make_space(grid=lambda size: [np.array([size - 1.0]), np.array([0.5]), np.array([0.1])])
    strategy = make_strategy("waac", space, winnow_interval=20)
    run(strategy, iterations=20)
    candidates = strategy.ask()
    strategy.tell(candidates, loss(candidates) + 100)
    assert strategy.pool_size < 30
    assert (strategy.state.best_subsets == candidates.subsets).all()
    assert set(strategy.ask().values[:, 0]) == {strategy.pool_size - 1}


def test_the_first_phase_is_the_same_without_winnowing():
    winnowed, plain = (
        run(make_strategy("waac", make_space(), iterations=11, winnow_interval=interval))
        for interval in (10, 0)
    )
    assert winnowed.candidates(stop=10) == plain.candidates(stop=10)
    assert winnowed.candidates(start=10) != plain.candidates(start=10)


def test_finds_a_few_true_descriptors_among_200():
    trace = run(make_strategy("waac", make_space(200), iterations=400, winnow_interval=100))
    assert np.flatnonzero(trace.best_subset).tolist() == true_descriptors(200).tolist()
    assert trace.best_loss == 0
