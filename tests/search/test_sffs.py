import numpy as np

from tests.search.problems import loss, make_space, make_strategy, run, true_descriptors


def test_floating_drops_an_early_choice_that_later_ones_make_needless():
    losses = {(0,): 5, (0, 1): 4, (0, 1, 2): 3, (1, 2): 2, (1, 2, 3): 1}

    def objective(candidates):
        return np.array([losses.get(tuple(np.flatnonzero(row)), 9.0) for row in candidates.subsets])

    trace = run(make_strategy("sffs", make_space(6, limit=3)), objective)
    assert np.flatnonzero(trace.best_subset).tolist() == [1, 2, 3]


def test_stops_at_patience_descriptors_past_the_best_subset():
    trace = run(make_strategy("sffs", make_space(), patience=2))
    assert trace.best_loss == 0
    assert np.concatenate(trace.subsets).sum(axis=1).max() == 5 + 2


def test_the_kept_descriptors_are_tried_alone():
    trace = run(make_strategy("sffs", make_space(keep=true_descriptors(30))))
    assert trace.best_loss == 0


def test_a_long_sweep_comes_in_batches_and_takes_the_best_of_them_all():
    def objective(candidates):
        return loss(candidates) - 0.05 * candidates.subsets[:, 899]

    strategy = make_strategy("sffs", make_space(1200))
    trace = run(strategy, objective, iterations=3)
    assert list(map(len, trace.subsets)) == [500, 500, 200]
    assert (np.concatenate(trace.subsets) == np.eye(1200)).all()
    assert np.flatnonzero(strategy.state.subset).tolist() == [899]
