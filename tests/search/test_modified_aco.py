import numpy as np
import pytest

from tests.search.problems import BEST_VALUES, make_space, make_strategy
from waac_cli.search.base import Candidates


def test_current_and_best_models_feed_the_on_and_the_off_weights():
    strategy = make_strategy("modified_aco", make_space(3), ants=1, evaporation=1)
    for subset, loss in ([True, True, False], 0.25), ([True, False, True], 1.0):
        strategy.ask()
        strategy.tell(Candidates(np.array([subset]), BEST_VALUES[None]), np.array([loss]))
    best, current = 0.8, 0.5
    assert strategy.state.on == pytest.approx([best + current, best, current])
    assert strategy.state.off == pytest.approx([0, current, best])


def test_both_weights_evaporate():
    strategy = make_strategy("modified_aco", make_space(2), ants=1, evaporation=0.2)
    strategy.tell(Candidates(np.array([[True, False]]), strategy.ask().values), np.zeros(1))
    assert strategy.state.on == pytest.approx([2.4, 0.4])
    assert strategy.state.off == pytest.approx([0.4, 2.4])


def test_a_descriptor_is_chosen_by_its_on_weight_over_both():
    strategy = make_strategy("modified_aco", make_space(3), ants=3000)
    strategy.state.on, strategy.state.off = np.array([5.0, 3, 1]), np.array([0.0, 1, 4])
    assert strategy.ask().subsets.mean(axis=0) == pytest.approx([1, 0.75, 0.2], abs=0.03)
