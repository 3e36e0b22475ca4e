"""What the engine relies on, checked for every registered strategy."""

import copy
import dataclasses
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from pydantic import ValidationError

from tests.search.problems import (
    AXES,
    BEST_VALUES,
    loss,
    make_space,
    make_strategy,
    run,
    true_descriptors,
)
from waac_cli.search import STRATEGIES
from waac_cli.search.drawing import random_candidates

SEARCHES = [method for method in STRATEGIES if method != "none"]
SHORT = {"ants": 7, "iterations": 12, "winnow_interval": 5}

every_method = pytest.mark.parametrize("method", STRATEGIES)
every_search = pytest.mark.parametrize("method", SEARCHES)


def build(method, space, seed=0, **settings):
    """A short search, with those of the settings that the method has."""
    known = STRATEGIES[method].Settings.model_fields
    wanted = {key: value for key, value in (SHORT | settings).items() if key in known}
    return make_strategy(method, space, seed, **wanted)


def assert_legal(trace, space):
    for subsets, values in zip(trace.subsets, trace.values, strict=True):
        assert subsets.dtype == bool and subsets.flags.c_contiguous and len(subsets)
        assert subsets.shape[1] == space.n_descriptors
        assert values.dtype == np.float64 and values.shape == (len(subsets), len(space.full_grid))
        sizes = subsets.sum(axis=1)
        assert sizes.min() >= 1 and sizes.max() <= space.max_descriptors
        assert subsets[:, space.keep].all()
        for column, axis in zip(values.T, space.full_grid, strict=True):
            assert np.isin(column, axis).all()


def assert_completes(strategy, objective=loss):
    assert strategy.progress == 0
    trace = run(strategy, objective)
    assert_legal(trace, strategy.space)
    assert trace.progress == sorted(trace.progress) and trace.progress[-1] == 1


def resumed(strategy):
    """A new strategy, given only what a checkpoint holds."""
    twin = type(strategy)(strategy.settings, strategy.space, np.random.default_rng(99))
    fields = dataclasses.asdict(strategy.state)
    assert all(isinstance(value, np.ndarray | int | float) for value in fields.values())
    twin.state = type(twin.state)(**fields)
    twin.rng.bit_generator.state = strategy.rng.bit_generator.state
    return twin


@every_method
@pytest.mark.parametrize(
    "shape",
    [
        {"width": 30},
        {"width": 1},
        {"width": 2},
        {"width": 4, "keep": range(4)},
        {"width": 12, "keep": [2, 5]},
        {"width": 5, "limit": 50},
    ],
    ids=str,
)
def test_candidates_are_legal_and_the_search_ends(method, shape):
    assert_completes(build(method, make_space(**shape)))


@every_search
@pytest.mark.parametrize(
    ("width", "keep", "limit"),
    [(30, [], 1), (30, [], 4), (30, [], 17), (30, [1, 2], 2), (30, [1, 2], 3), (700, [9], 4)],
)
def test_the_limit_holds_from_the_first_iteration(method, width, keep, limit):
    assert_completes(build(method, make_space(width, keep=keep, limit=limit)))


@every_method
@pytest.mark.parametrize("axes", [[], [np.array([2.0])]], ids=["no parameter", "one value"])
def test_a_grid_may_leave_nothing_to_choose(method, axes):
    space = make_space(8, grid=lambda pool_size: axes)
    assert_completes(build(method, space), lambda candidates: candidates.subsets.mean(axis=1))


@every_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "objective",
    [
        lambda candidates: np.full(len(candidates.subsets), np.inf),
        lambda candidates: np.where(candidates.subsets[:, 1], np.inf, loss(candidates)),
        lambda candidates: np.zeros(len(candidates.subsets)),
    ],
    ids=["all fail", "some fail", "all tie"],
)
@pytest.mark.parametrize("extremes", [{}, {"ants": 1, "evaporation": 1}], ids=["usual", "extreme"])
def test_failed_and_tied_losses_are_survived(method, objective, extremes):
    limit = None if method == "none" else 4
    assert_completes(build(method, make_space(12, limit=limit), **extremes), objective)


@every_method
def test_the_seed_alone_decides(method):
    first, again, other = (run(build(method, make_space(), seed)) for seed in (1, 1, 2))
    assert first.candidates() == again.candidates()
    assert (first.candidates() == other.candidates()) == STRATEGIES[method].deterministic


@pytest.mark.parametrize(
    ("method", "limit"), [(method, None) for method in STRATEGIES] + [(m, 4) for m in SEARCHES]
)
def test_resuming_before_every_ask_and_tell_changes_nothing(method, limit):
    space = make_space(14, keep=[3], limit=limit)
    straight, interrupted = build(method, space), build(method, space)
    while not straight.finished:
        expected = straight.ask()
        interrupted = resumed(interrupted)
        candidates = interrupted.ask()
        interrupted = resumed(interrupted)
        np.testing.assert_equal(tuple(candidates), tuple(expected))
        assert (interrupted.phase, interrupted.pool_size) == (straight.phase, straight.pool_size)
        straight.tell(expected, loss(expected))
        interrupted.tell(candidates, loss(candidates))
        assert interrupted.progress == straight.progress


@every_method
def test_candidates_are_not_changed_once_handed_out(method):
    strategy, handed_out, copies = build(method, make_space(10)), [], []
    while not strategy.finished:
        candidates = strategy.ask()
        handed_out.append(candidates)
        copies.append(copy.deepcopy(candidates))
        strategy.tell(candidates, loss(candidates))
    np.testing.assert_equal(handed_out, copies)


@every_search
@pytest.mark.parametrize(("width", "limit"), [(16, None), (100, 10)])
def test_beats_as_many_random_candidates(method, width, limit):
    # As in real tables, descriptors come in correlated families, and importance is a hint.
    true, rng = true_descriptors(width), np.random.default_rng(0)
    columns = rng.normal(size=(5, 40))[np.arange(width) * 5 // width]
    columns += 0.5 * rng.normal(size=columns.shape)
    relevance = rng.random(width) + 0.5 * np.isin(np.arange(width), true)
    space = make_space(width, limit=limit, relevance=relevance, columns=columns)
    found = by_chance = 0
    iterations = 800 if method == "antselect" else 40
    for seed in range(3):
        settings = {"ants": 20, "iterations": iterations, "winnow_interval": 0, "subset_size": 6}
        trace = run(build(method, space, seed, **settings))
        count, rng = sum(map(len, trace.losses)), np.random.default_rng(seed)
        found += trace.best_loss
        by_chance += loss(random_candidates(count, space.full_pool, space, rng)).min()
    assert found < by_chance


@every_search
def test_the_grid_is_searched(method):
    def distance(candidates):
        return 3.0 * (candidates.values != BEST_VALUES).sum(axis=1)

    iterations = 600 if method == "antselect" else 30
    strategy = build(method, make_space(8), ants=20, iterations=iterations, winnow_interval=0)
    values = np.concatenate(run(strategy, distance).values)
    late = values[len(values) // 2 :]
    assert np.mean(late[:, 0] == BEST_VALUES[0]) > 2 / len(AXES[0])


@every_search
def test_a_wide_table_takes_little_memory(method):
    space = make_space(20_000, limit=16)
    run(build(method, make_space(4)), iterations=1)  # compiling is not what is measured
    tracemalloc.start()
    try:
        trace = run(build(method, space, ants=50, winnow_interval=2), iterations=3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_legal(trace, space)
    assert peak < 50e6


@every_method
def test_settings_are_described_and_checked(method):
    settings = STRATEGIES[method].Settings
    for key, field in settings.model_fields.items():
        assert field.description
        with pytest.raises(ValidationError):
            settings(**{key: -1})
    with pytest.raises(ValidationError):
        settings(unknown=1)


def test_a_key_has_one_type_in_all_strategies():
    types = {}
    for strategy in STRATEGIES.values():
        for key, field in strategy.Settings.model_fields.items():
            assert types.setdefault(key, field.annotation) is field.annotation


def test_the_registry_does_not_import_numba():
    check = "import sys, waac_cli.search; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
