import numpy as np
import pytest

from tests.search.problems import make_space, make_strategy, run


@pytest.mark.parametrize(("limit", "size"), [(None, 6), (4, 4)])
def test_one_ant_draws_the_subset_size_or_the_limit(limit, size):
    space = make_space(keep=[0], limit=limit)
    trace = run(make_strategy("antselect", space, subset_size=6, iterations=20))
    assert np.concatenate(trace.subsets).sum(axis=1).tolist() == [size] * 20


def test_all_weights_evaporate_and_then_the_drawn_ones_gain():
    strategy = make_strategy("antselect", make_space(), evaporation=0.25, deposit=2)
    candidates = strategy.ask()
    strategy.tell(candidates, np.array([0.25]))
    assert strategy.state.weights == pytest.approx(0.75 + 2 * 0.8 * candidates.subsets[0])


def test_descriptors_are_drawn_by_weight_without_replacement():
    strategy = make_strategy("antselect", make_space(3), subset_size=2)
    strategy.state.weights = np.array([2.0, 1.0, 1.0])
    frequency = np.mean([strategy.ask().subsets[0] for _ in range(1500)], axis=0)
    assert frequency == pytest.approx([5 / 6, 7 / 12, 7 / 12], abs=0.04)
